"""The share of tasks whose plan is right, by kind of phrasing.

Usage: python benchmarks/plan_phrasings.py TASKS.jsonl [--wrong]

Each line holds {"kind": "...", "task": "...", "must": [[a name, its synonyms...], ...],
"must_not": [names]}. A plan is right if it is understood, lists a name from each group in `must`,
and lists none of `must_not`. A line with "understood": false is right only if its plan is not
understood. `--wrong` also prints the plans that are not right.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from plan_recall import warm_engines
from robot_tral.tasks.names import name_key
from robot_tral.tasks.planner import plan_with


def is_right(case, plan):
    listed = set(map(name_key, plan.names))
    return (
        plan.understood == case.get("understood", True)
        and all(not listed.isdisjoint(map(name_key, names)) for names in case["must"])
        and listed.isdisjoint(map(name_key, case["must_not"]))
    )


def judged(tasks):
    """Return each case in the file with its plan, and whether that is right."""
    engines = warm_engines()
    cases = map(json.loads, tasks.read_text("utf-8").splitlines())
    planned = [(case, plan_with(engines, case["task"])) for case in cases]
    return [(case, plan, is_right(case, plan)) for case, plan in planned]


def main(tasks, *options):
    results = judged(Path(tasks))
    by_kind = defaultdict(list)
    for case, plan, right in results:
        by_kind[case["kind"]].append(right)
        if "--wrong" in options and not right:
            print(f"{'sure' if plan.understood else 'unsure':6} {plan.task} -> {plan.names}")
    for kind, rights in (*sorted(by_kind.items()), ("all", [right for *_, right in results])):
        print(f"{kind:10} {sum(rights):3} of {len(rights):3}  {sum(rights) / len(rights):4.0%}")
    print(f"wrong but sure: {sum(plan.understood and not right for _, plan, right in results)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
