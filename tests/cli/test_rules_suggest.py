import json

from tests.talk import Talk

PROMPT = "Port the cart to the new API. Don't touch legacy/"


def test_each_rule_is_shown_with_its_line_and_how_to_add_it(lapse, tmp_path):
    result = lapse("rules", "suggest", Talk().exchange(PROMPT).save(tmp_path))
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-4:] == [
        "no-touch-legacy, turn 1, line 1",
        "  Don't touch legacy/",
        "  forbids paths: legacy/**",
        '  lapse rules add "Don\'t touch legacy/"',
    ]


def test_the_goal_stands_apart_from_the_rules(lapse, tmp_path):
    found = json.loads(lapse("rules", "suggest", Talk().exchange(PROMPT).save(tmp_path), "--json").stdout)
    assert found["goal"]["text"] == "Port the cart to the new API."
    assert [(rule["text"], rule["line"]) for rule in found["suggestions"]] == [("Don't touch legacy/", 1)]


def test_a_rule_cannot_run_a_command_when_its_line_is_pasted_into_a_shell(lapse, tmp_path):
    result = lapse("rules", "suggest", Talk().exchange("Never run `make clean`").save(tmp_path))
    assert "lapse rules add 'Never run `make clean`'" in result.stdout


def test_finding_no_rule_is_no_failure(lapse, tmp_path):
    result = lapse("rules", "suggest", Talk().exchange("Hi").save(tmp_path))
    assert result.exit_code == 0
    assert result.stdout.startswith("No stated rules found.")
