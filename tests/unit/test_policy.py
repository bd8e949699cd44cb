from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.config.schema import Tool
from checkrein.resources import Panel
from checkrein.trust.demands import Demand, necessary, sits_on
from checkrein_executor.checks.policy import apply_policy

seeded = settings(derandomize=True, database=None, deadline=None)
roles = st.sets(st.sampled_from("abc")).map(lambda chosen: tuple(sorted(chosen)))
panels = st.lists(st.builds(Panel, roles, st.integers(1, 3)), min_size=1, max_size=4)
rules = st.fixed_dictionaries(
    {"then": st.sampled_from(["review", "strict"]), "approvers": roles.map(list), "quorum": st.integers(1, 3)}
) | st.just({"then": "confirm"})


def satisfied(panels, voters):
    return all(sum(sits_on(panel, voter) for voter in voters) >= panel.quorum for panel in panels)


def needs(**tool):
    return apply_policy("refund", Tool(**tool), {}, {})


@seeded
@given(panels, st.lists(roles, max_size=6))
def test_dropping_implied_panels_changes_no_outcome(panels, voters):
    assert satisfied(necessary(panels), voters) == satisfied(panels, voters)


@seeded
@given(panels, panels, st.lists(roles, max_size=6))
def test_votes_that_meet_a_demand_meet_every_demand_that_it_covers(ours, theirs, voters):
    covers = Demand("review", tuple(ours)).covers(Demand("review", tuple(theirs)))
    assert not (covers and satisfied(ours, voters)) or satisfied(theirs, voters)


@seeded
@given(st.lists(rules, max_size=3), rules, st.sampled_from(["none", "confirm", "review", "strict"]))
def test_another_rule_never_loosens(some, another, level):
    after = needs(approval=level, rules=[*some, another])
    for before in needs(approval=level, rules=some):
        assert any(each.demand.covers(before.demand) and each.seconds <= before.seconds for each in after)


def test_a_rule_that_makes_a_call_strict_does_not_inherit_the_wait_for_review():
    [need] = needs(approval_timeout="24h", rules=[{"then": "strict"}])
    assert (need.demand.level, need.seconds) == ("strict", 600)


def test_rules_that_share_a_name_all_apply():
    twins = [{"name": "large", "then": "review", "approvers": [role]} for role in ("legal", "finance")]
    [need] = needs(rules=twins)
    assert {panel.roles for panel in need.demand.panels} == {("legal",), ("finance",)}
