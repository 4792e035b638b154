"""The maintenance report lists, and changes nothing."""

from support import cli, snapshot


def listed(report, kind):
    return [finding.entries[0].text for finding in report.findings if finding.kind == kind]


def test_experiences_and_beliefs_go_stale_at_their_thresholds(on, belief, user_folder):
    on(0).remember("The disk filled.")
    on(0).remember("I like tabs.", context="preference")
    on(0).remember("Never force-push.", pin=True)
    before = snapshot(user_folder)
    assert not any(on(89).maintenance_report().counts.values())
    assert listed(on(90).maintenance_report(), "stale_experiences") == ["The disk filled."]
    assert listed(on(119).maintenance_report(), "stale_beliefs") == []
    assert listed(on(120).maintenance_report(), "stale_beliefs") == [belief.text]
    early = on(10).maintenance_report(experience_days=10, belief_days=5, limit=0)
    assert (early.counts["stale_experiences"], early.counts["stale_beliefs"], early.findings) == (1, 1, [])
    assert "## Stale experiences (1)" in cli("maintenance-report", "--experience-days", 0).out
    assert snapshot(user_folder) == before


def test_thin_facts_duplicates_and_stable_lessons(on):
    on(0).remember("The port is 5433.", section="world")
    on(0).remember("Migrations run before the deploy.", section="world", sources=3, scope="project")
    on(0).remember("Mocks are harmful.", section="beliefs", sources=3)
    on(0).remember("Staging needs the VPN for logins.")
    on(0).remember("Logins to staging always need the VPN.")
    report = on(30).maintenance_report()
    assert listed(report, "single_source_facts") == ["The port is 5433."]
    assert listed(report, "stable_lessons") == ["Migrations run before the deploy."]
    assert report.counts["duplicates"] == 1
    assert listed(on(29).maintenance_report(), "stable_lessons") == []
    assert on(30).maintenance_report(max_sources=3).counts["single_source_facts"] == 2


def test_an_empty_store_and_a_bad_threshold(repo):
    assert cli("maintenance-report").out == "Nothing to report.\n"
    assert cli("maintenance-report", "--belief-days", -1).status == 2
