from itertools import product

from exactree_models.rules import Rule, RuleSystem

RULES = [
    Rule({"a": {"x", "y"}, "b": "x"}, 1),
    Rule([("a", "=", "x"), ("a", "=", "y"), ("b", "=", "y")], 2),
    Rule({}, 3),
    Rule({"a": "z"}, 2),
    Rule({"a": {"x", "y"}}, 1),
]
SYSTEM = RuleSystem(RULES, {"a": ["x", "y", "z"], "b": ["x", "y"], "unused": ["x", "y"]})


def test_a_rule_that_contradicts_itself_is_listed_under_no_feature():
    index = SYSTEM.index
    assert index.lengths == [2, -1, 0, 1, 1]
    assert index.possible == 0b11101
    assert index.lists_by_condition == [{0b011: [0, 4], 0b100: [3]}, {0b01: [0]}, {}]
    assert index.lists_by_feature == [[0, 3, 4], [0], []]
    assert index.by_condition == [{0b011: 0b10001, 0b100: 0b01000}, {0b01: 0b00001}, {}]
    assert index.by_feature == [0b11001, 0b00001, 0]


def test_a_reply_fails_some_rules_and_leaves_some_hanging():
    assert SYSTEM.index.effect(0, 0b001) == (0b01000, 0)
    assert SYSTEM.index.effect(0, 0b110) == (0, 0b11001)


def test_the_rules_that_meet_one_input_are_the_applicable_ones():
    for codes in product(range(3), range(2), range(2)):
        box = {feature: 1 << code for feature, code in enumerate(codes)}
        assert SYSTEM.index.meeting(box) == sum(1 << rule for rule in SYSTEM.applicable(codes))


def test_copies_share_the_index_and_the_members_of_a_family_get_their_own():
    conflicts = SYSTEM.with_task("conflicts")
    assert conflicts.index is SYSTEM.index
    members = conflicts.by_members()
    assert members.index.lengths == [len(box) for box in members.masks] != SYSTEM.index.lengths


def test_the_members_follow_a_change_of_task_subsets_or_prices():
    first = SYSTEM.with_subsets([[1, 5]])
    assert first.by_members().names == ((1, 5),)
    assert first.with_subsets([[3], [1, 4]]).by_members().names == ((3,),)
    assert first.with_task("conflicts").by_members().names == ((1, 3), (3, 4), (3, 5))
    assert first.priced({"a": 7}).by_members().features[0].price == 7
