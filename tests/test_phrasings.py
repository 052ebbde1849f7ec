"""Tasks as people say them: negation, typos, brands, several parts, and earlier edits."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plan_phrasings import judged
from plan_recall import warm_engines
from robot_tral import Robot, TaskError
from robot_tral.tasks.names import checked_names
from robot_tral.tasks.planner import plan_with
from robot_tral.tasks.scope import inferred_scope
from support import ROOT, Notes, events, refusal, robot_tral

HALF_CLEAR = "make tea and sing a song"
THINGS = ("cup", "knife", "hammer", "towel", "banana", "blue mug", "Sam's hat", "mop", "can opener")
ASKING = ("bring me {}", "I need {}", "could you fetch {} from the shelf", "where is {}")
REFUSING = (", not {}", " but don't touch {}", ". Leave {}.", " instead of {}", ", I don't want {}")
WORDS = (
    *("bring", "make", "wash", "leave", "need", "is", "are", "can", "wait", "where", "please"),
    *("not", "no", "and", "or", "but", ",", ".", "instead", "with", "of", "to", "from", "that"),
    *("the", "a", "my", "one", "it", "them", "i", "we", "2", "Sam's", "red", "things", "x"),
    *("cup", "glasses", "mop", "water", "cofee"),
)


@pytest.fixture(scope="module")
def plan(bundle):
    """`robot_tral.plan`, without loading the encoder for each task."""
    engines = warm_engines(bundle, "cpu")
    return lambda task, top=None: plan_with(engines, task, top)


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("bring me the cup, not the knife", ("cup",)),
        ("bring me the cup but do not touch the knife", ("cup",)),
        ("grab a pencil, no wait, a pen", ("pen",)),
        ("bring the vase and don't drop it", ("vase",)),
        ("bring me my glasses", ("eyeglasses",)),
        ("bring two glasses and the wine", ("drinking glass", "wine")),
        ("get the cheez-it box", ("cheez-it box",)),
        (
            "bring me my glasses and the blue pill box from the bedroom",
            ("eyeglasses", "blue pill box"),
        ),
        ("my phone is under the sofa, can you get it", ("phone",)),
        ("put the milk back in the fridge", ("milk",)),
        ("fetch the planer and the bok choy", ("planer", "bok choy")),
    ],
)
def test_an_errand_lists_exactly_what_is_wanted(plan, task, names):
    assert (plan(task).understood, plan(task).names) == (True, names)


def test_a_brand_is_a_particular_object(plan):
    assert inferred_scope(*plan("get the cheez-it box").names) == "particular"


def test_each_part_of_a_task_gets_its_objects(plan):
    whole = plan("Grandma is coming, so clear the table and put out drinks")
    assert set(whole.names) == {*plan("clear the table").names, *plan("put out drinks").names}
    assert {"plate", "drinking glass"} <= set(whole.names)


def test_what_is_ruled_out_is_not_in_a_long_plan_either(plan):
    names = plan("make a sandwich with no meat", top=200).names
    assert len(set(names)) == 200
    assert {"meat", "ham", "bacon"}.isdisjoint(names)


@pytest.mark.parametrize("task", ["book a flight", "give me a minute", "don't touch the knife"])
def test_a_near_miss_in_the_library_is_not_understood(plan, task):
    assert not plan(task).understood
    assert all(planned.score < 0.5 for planned in plan(task).objects)


def test_nearly_all_of_the_labelled_tasks_are_right(models):
    results = judged(ROOT / "benchmarks/tasks/development.jsonl")
    wrong = [plan for _, plan, is_right in results if not is_right]
    assert len(wrong) <= 3, wrong


@given(st.permutations(THINGS), st.sampled_from(ASKING), st.sampled_from(REFUSING))
def test_any_refusal_keeps_its_thing_out_of_any_errand(plan, things, asking, refusing):
    first, second, third = (name if "'" in name else f"the {name}" for name in things[:3])
    task = asking.format(f"{first} and {second}") + refusing.format(third)
    assert plan(task).names == tuple(things[:2])


@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | st.text(max_size=30))
def test_any_text_gives_usable_names_or_a_refusal(plan, task):
    try:
        result = plan(task)
    except TaskError as error:
        assert "empty" in str(error)
    else:
        assert checked_names(result.names) == result.names
        assert result.understood == (not result.unclear)
        assert result.names or not result.understood


def test_a_typo_is_corrected_and_said(models, plan):
    task, said = "make me a sandwhich", 'I read "sandwhich" as "sandwich".'
    corrections = [{"typed": "sandwhich", "meant": "sandwich"}]
    assert said in robot_tral("run", "--task", task, "--budget", "0", typed="q\n").stdout
    first, *_ = events("run", "--task", task, "--budget", "0")
    assert first["corrections"] == corrections
    assert tuple(first["objects"]) == plan("make me a sandwich").names


def test_nothing_acts_unasked_on_a_task_that_is_half_understood(models, memory):
    run = ("run", "--task", HALF_CLEAR, "--budget", "0")
    assert 'what "sing a song" needs' in refusal(*run, "--json")
    assert 'what "sing a song" needs' in refusal(*run)  # Nobody is at the console.
    with Robot(models, memory) as robot:
        assert (robot.objects_for(HALF_CLEAR), robot.contents().tasks) == ((), ())
        robot_tral(*run, typed="+microphone\n\n")
        assert {"kettle", "microphone"} <= set(robot.objects_for(HALF_CLEAR))


def test_an_edited_list_informs_similar_tasks_only(models, memory, plan):
    robot_tral("run", "--task", "make tea", "--budget", "0", typed="+honey -sugar\n\n")
    similar = robot_tral("plan", "--task", "could you make me some tea")
    assert 'I followed your list for "make tea".' in similar.stderr
    assert {"honey", "sugar"} & set(similar.stdout.split()) == {"honey"}
    with Robot(models, memory) as robot:
        assert robot.objects_for("make coffee") == plan("make coffee").names
        assert {"honey", "sugar"} <= set(robot.objects_for("make tea with sugar"))
        assert "honey" not in robot.objects_for("make tea without honey")


def test_a_taught_list_explains_the_persons_own_words(models, memory):
    with Robot(models, memory) as robot:
        assert robot.objects_for("do the evening rounds") == ()
        robot.teach("do my evening rounds", objects="flashlight, key", budget=0)
        robot.teach("bring me my glasses", objects="Gran's specs", budget=0)
        robot.teach("stock up", objects="cofee", budget=0)
        assert robot.objects_for("do the evening rounds") == ("flashlight", "key")
        assert robot.objects_for("where are my glasses?") == ("Gran's specs",)
        assert robot.objects_for("get the cofee") == ("cofee",)


def test_find_takes_a_question_and_hints_at_a_task(models, memory, demo):
    with Robot(models, memory, notes := Notes()) as robot:
        (result,) = robot.find("where is the bowl?", source=demo[:1])
        assert [found.name for found in result.objects] == ["bowl"]
        assert "Looking for bowl." in notes.messages
        robot.find("make me a sandwich", source=demo[:1]).close()
        assert "--task" in notes.messages[-1]
