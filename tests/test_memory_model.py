"""Random edits from two handles on one memory, against a simple model of what it should hold."""

import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from memory_support import noise, traces
from robot_tral import AnswerError, Box, Example, Memory, Task, Verdict
from robot_tral.memory import edits
from robot_tral.memory.store import ForgottenError, Store, digest
from robot_tral.questions.answers import parse_answer
from robot_tral.questions.meaning import known_names, save_answer
from robot_tral.records import Run
from robot_tral.tasks.editing import with_objects
from robot_tral.tasks.names import spelling_key

FIRST = "first thing"
FRAMES = [noise(seed) for seed in range(3)]
HANDLES = st.integers(0, 1)
NAMES = st.sampled_from(["dưa", "dừa", "C", "C#"])
LINES = st.sampled_from(["y", "n", "x", "b"]) | NAMES | NAMES.map("+{}".format)
PICKS = st.integers(0, 99)


def teach(store, run, identifier, line, jpeg=FRAMES[0]):
    """Save an answer as teaching does."""
    box = Box(0, 0, 16, 16)
    blank = Example(identifier, run.task.text, "frame", box, False, FIRST, Verdict.NAMED)
    answer = parse_answer(line, known_names(store, blank.task))
    with store.changing() as change:
        change.add_run(run)
        change.put_picture(jpeg)
        return save_answer(store, change, answer, replace(blank, run=run.id, picture=digest(jpeg)))


@dataclass(frozen=True)
class Said:
    run: Run
    jpeg: bytes
    name: str | None = None
    verdict: Verdict = Verdict.NAMED
    joined: bool = False
    revision: int = 0


@dataclass
class Model:
    answers: dict[str, Said] = field(default_factory=dict)
    runs: dict[Run, bool] = field(default_factory=dict)
    """Whether each run was imported."""
    tasks: dict[str, dict[str, Run | None]] = field(default_factory=dict)
    """Each task's objects, each with the run that added it."""
    scopes: dict[str, str] = field(default_factory=dict)

    def classes(self):
        named = {said.name for said in self.answers.values() if said.name}
        return named.union(*self.tasks.values())

    def scopes_in_use(self):
        return {name: scope for name, scope in self.scopes.items() if name in self.classes()}

    def merge_scope(self, name, scope):
        if scope and self.scopes.get(name) != "particular":
            self.scopes[name] = scope

    def start(self, run):
        self.runs.setdefault(run, False)
        return self.tasks.setdefault(run.task.text, {FIRST: None})

    def answer(self, identifier, said, line):
        objects = self.start(said.run)
        name = {"y": FIRST, "n": None, "x": None, "b": None}.get(line, line.lstrip("+"))
        joined = said.joined and said.name == name
        if identifier in self.answers and not joined:
            self.take_back([identifier])
        if line.startswith("+") and name not in objects:
            objects[name] = said.run
            joined = True
        unnamed = {"n": Verdict.WRONG_GUESS, "b": Verdict.BAD_BOX}.get(line, Verdict.NOT_NEEDED)
        verdict = Verdict.NAMED if name in objects else unnamed
        self.answers[identifier] = replace(said, name=name, verdict=verdict, joined=joined)

    def take_back(self, identifiers, runs=()):
        """Take out the objects that these added, unless another answer names them."""
        gone = [self.answers[identifier] for identifier in identifiers]
        joined = {(said.run.task.text, said.name) for said in gone if said.joined}
        needed = {
            (said.run.task.text, said.name): said.run
            for identifier, said in self.answers.items()
            if identifier not in identifiers and said.verdict is Verdict.NAMED
        }
        for text, objects in self.tasks.items():
            for name, adder in list(objects.items()):
                if adder and (adder in runs or (text, name) in joined):
                    objects[name] = needed.get((text, name))
                    if objects[name] is None:
                        del objects[name]

    def remove(self, identifiers, runs=()):
        self.take_back(identifiers, runs)
        self.answers = {key: said for key, said in self.answers.items() if key not in identifiers}
        self.runs = {run: is_imported for run, is_imported in self.runs.items() if run not in runs}
        self.tasks = {run.task.text: self.tasks[run.task.text] for run in self.runs}


class SharedMemory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.resources = ExitStack()
        self.root = Path(self.resources.enter_context(tempfile.TemporaryDirectory()))
        self.folder = self.root / "memory"
        self.memories = [self.resources.enter_context(Memory(self.folder)) for _ in range(2)]
        self.stores = [self.resources.enter_context(closing(Store(self.folder))) for _ in range(2)]
        self.runs = {}
        self.model = Model()
        self.exported = None
        self.count = 0

    def teardown(self):
        self.resources.close()

    def new_id(self):
        self.count += 1
        return digest(str(self.count).encode())[:32]

    def pick(self, number):
        return list(self.model.answers)[number % len(self.model.answers)]

    @initialize()
    def start_both(self):
        for handle in range(2):
            self.start_a_run(handle, "one")

    @rule(handle=HANDLES, text=st.sampled_from(["one", "two"]))
    def start_a_run(self, handle, text):
        self.runs[handle] = run = Run(self.new_id(), Task(text, (FIRST,)), self.count)
        edits.edit_objects(self.stores[handle], run, lambda objects: objects)
        self.model.start(run)

    @rule(handle=HANDLES, name=NAMES)
    def add_an_object(self, handle, name):
        run = self.runs[handle]
        edits.edit_objects(self.stores[handle], run, lambda objects: with_objects(objects, name))
        self.model.start(run).setdefault(name, run)

    @precondition(lambda self: self.model.tasks)
    @rule(handle=HANDLES, number=PICKS, scope=st.sampled_from(["kind", "particular", "auto"]))
    def choose_a_scope(self, handle, number, scope):
        classes = sorted(self.model.classes())
        self.memories[handle].set_scope(name := classes[number % len(classes)], scope)
        self.model.scopes.pop(name, None)
        if scope != "auto":
            self.model.scopes[name] = scope

    @rule(handle=HANDLES, lines=st.lists(st.tuples(LINES, st.sampled_from(FRAMES)), max_size=3))
    def teach(self, handle, lines):
        for line, jpeg in lines:
            teach(self.stores[handle], self.runs[handle], identifier := self.new_id(), line, jpeg)
            self.model.answer(identifier, Said(self.runs[handle], jpeg), line)

    @precondition(lambda self: any(not self.model.runs[s.run] for s in self.model.answers.values()))
    @rule(handle=HANDLES)
    def undo(self, handle):
        own = [key for key, said in self.model.answers.items() if not self.model.runs[said.run]]
        assert self.memories[handle].undo().id == own[-1]
        self.model.remove(own[-1:])

    @precondition(lambda self: self.model.answers)
    @rule(handle=HANDLES, number=PICKS, line=LINES)
    def relabel_an_example(self, handle, number, line):
        said = self.model.answers[identifier := self.pick(number)]
        self.memories[handle].relabel(identifier, line)
        self.model.answer(identifier, replace(said, revision=said.revision + 1), line)

    @precondition(lambda self: self.model.answers)
    @rule(handle=HANDLES, number=PICKS, by_class=st.booleans())
    def forget_examples(self, handle, number, by_class):
        name = by_class and self.model.answers[self.pick(number)].name
        named = [key for key, said in self.model.answers.items() if said.name == name]
        self.memories[handle].forget(name or self.pick(number))
        self.model.remove(named if name else [self.pick(number)])
        self.model.scopes.pop(name, None)
        self.model.scopes = self.model.scopes_in_use()

    @precondition(lambda self: self.model.runs)
    @rule(handle=HANDLES, number=PICKS, by_task=st.booleans())
    def forget_runs(self, handle, number, by_task):
        run = list(self.model.runs)[number % len(self.model.runs)]
        runs = [each for each in self.model.runs if each.task == run.task] if by_task else [run]
        self.memories[handle].forget(**{"task": run.task.text} if by_task else {"run": run.id})
        self.model.remove([key for key, s in self.model.answers.items() if s.run in runs], runs)
        self.model.scopes = self.model.scopes_in_use()

    @rule(handle=HANDLES)
    def export(self, handle):
        assert self.memories[handle].export(self.root / "lesson") == len(self.model.answers)
        runs = {run.id: run for run in self.model.runs}
        self.exported = Model(
            dict(self.model.answers),
            {runs[run.id]: True for run in self.memories[handle].runs()},
            {text: dict(objects) for text, objects in self.model.tasks.items()},
            self.model.scopes_in_use(),
        )

    @precondition(lambda self: self.exported)
    @rule(handle=HANDLES)
    def import_(self, handle):
        answers = self.model.answers
        merged = self.memories[handle].merge(self.root / "lesson")
        assert merged.added == len(self.exported.answers.keys() - answers.keys())
        self.model.runs = self.exported.runs | self.model.runs
        for name, scope in self.exported.scopes.items():
            self.model.merge_scope(name, scope)
        stored = {example.id: example for example in self.memories[handle].examples()}
        for key, said in self.exported.answers.items():
            own = answers.get(key, said)
            label = (stored[key].name, stored[key].verdict, stored[key].joined_task)
            wins_tie = label == (said.name, said.verdict, said.joined)  # Either may win a tie.
            answers[key] = said if said.revision + wins_tie > own.revision else own
        for text, objects in self.exported.tasks.items():
            last = [run for run in self.exported.runs if run.task.text == text][-1]
            own = (said for said in self.exported.answers.values() if said.run.task.text == text)
            joined = {said.name: said.run for said in own if said.joined}
            adder = last if text in self.model.tasks else None
            added = {name: joined.get(name, adder) for name in objects}
            self.model.tasks[text] = added | self.model.tasks.get(text, {})

    @precondition(lambda self: self.model.answers)
    @rule(handle=HANDLES, number=PICKS, new=NAMES)
    def rename_a_class(self, handle, number, new):
        if (old := self.model.answers[self.pick(number)].name) in (None, FIRST, new):
            return
        before = {example.id: example for example in self.memories[handle].examples()}
        self.memories[handle].relabel(old, new)
        self.model.merge_scope(new, self.model.scopes.pop(old, None))
        for objects in self.model.tasks.values():
            if adders := [objects.pop(name) for name in (old, new) if name in objects]:
                objects[new] = None if None in adders else adders[-1]
        for example in self.memories[handle].examples():
            said = self.model.answers[example.id]
            if said.name in (old, new):
                is_needed = new in self.model.tasks[example.task]
                verdict = Verdict.NAMED if is_needed else Verdict.NOT_NEEDED
                said = replace(said, name=new, verdict=verdict, joined=said.joined and is_needed)
            is_changed = replace(example, revision=0) != replace(before[example.id], revision=0)
            self.model.answers[example.id] = replace(said, revision=said.revision + is_changed)

    @invariant()
    def both_handles_hold_what_the_model_does(self):
        answers = {
            key: (said.run.id, said.name, said.verdict, said.joined, said.revision, said.jpeg)
            for key, said in self.model.answers.items()
        }
        for store in self.stores:
            assert answers == {
                e.id: (e.run, e.name, e.verdict, e.joined_task, e.revision, store.jpeg(e))
                for e in store.examples()
            }
            assert store.scopes() == {spelling_key(n): s for n, s in self.model.scopes.items()}
            assert {run.id for run in store.runs()} == {run.id for run in self.model.runs}
            assert {task.text: sorted(task.objects) for task in store.tasks()} == {
                text: sorted(objects) for text, objects in self.model.tasks.items()
            }

    @invariant()
    def no_unused_frame_is_on_the_disk(self):
        used = {said.jpeg for said in self.model.answers.values()}
        for jpeg in set(FRAMES) - used:
            assert traces(self.folder, jpeg[-60:]) == []


TestSharedMemory = SharedMemory.TestCase
TestSharedMemory.settings = settings(max_examples=25, stateful_step_count=30)


@pytest.fixture
def store(memory):
    with closing(Store(memory)) as store:
        yield store


RUN = Run("a" * 32, Task("t", (FIRST,)), 1)


def test_amending_and_restoring_keep_the_tasks_list_right(store):
    joined = teach(store, RUN, "1", "+fork")
    assert teach(store, RUN, "1", "Forks") == replace(joined, revision=1)
    amended = teach(store, RUN, "1", "x fork")
    assert (amended.describe(), amended.ruled_out) == ("fork, not needed", (FIRST,))
    assert store.task("t").objects == (FIRST,)
    assert edits.restore(store, joined) == store.example("1") == replace(joined, revision=3)
    assert store.task("t").objects == (FIRST, "fork")
    edits.restore(store, amended)
    assert store.task("t").objects == (FIRST,)


def test_a_forgotten_example_is_not_brought_back(store):
    example = teach(store, RUN, "1", "y")
    teach(store, RUN, "2", "x")
    with Memory() as other:
        other.forget(FIRST)
    with pytest.raises(ForgottenError), store.changing() as change:
        save_answer(store, change, parse_answer("x"), replace(example, reviewed=True))
    with pytest.raises(ForgottenError):
        store.jpeg(example)
    assert (edits.restore(store, example), store.answer_count()) == (None, 1)


def test_a_guess_that_was_renamed_meanwhile_cannot_be_confirmed(store):
    teach(store, RUN, "1", "y")
    with Memory() as other:
        other.relabel(FIRST, "dish")
    with pytest.raises(AnswerError, match="has left the task"):
        teach(store, RUN, "2", "y")
