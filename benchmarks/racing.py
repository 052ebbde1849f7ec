"""Time contenders in turn, so that a machine's changing speed affects them alike."""

import time
from statistics import median

ROUNDS = 5


def race(title, contenders, items, rounds=ROUNDS):
    """Print each contender's median rate, and how many times as fast "ours" is."""
    seconds = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            time.sleep(0.3)  # The last one's threads stop spinning.
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    ours = median(seconds["ours"])
    print(title)
    for name, taken in ((name, median(times)) for name, times in seconds.items()):
        print(f"  {name:34}{items / taken:7.2f} a second   we are {taken / ours:.2f}x", flush=True)
