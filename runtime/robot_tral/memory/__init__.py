"""What the robot keeps: the answers, which are the truth, and a cache of what follows from them."""

from contextlib import closing

from robot_tral.errors import StorageError
from robot_tral.folders import PathLike, memory_folder
from robot_tral.memory.cache import Cache
from robot_tral.memory.records import Contents, Example
from robot_tral.memory.store import FILE_NAME, Store


def list_memory(memory: PathLike | None = None) -> Contents:
    folder = memory_folder(memory)
    if not (folder / FILE_NAME).exists():
        return Contents(0, (), ())
    with closing(Store(folder)) as store:
        return store.contents()


def undo_last_answer(memory: PathLike | None = None) -> Example:
    folder = memory_folder(memory)
    if not list_memory(folder).answers:
        raise StorageError(f"There is no answer to undo in {folder}. Check --memory.")
    with closing(Store(folder)) as store, closing(Cache(folder)) as cache:
        example = store.examples()[-1]
        store.remove(example)
        cache.drop(example.id)
    return example
