from tests.talk import lock_incident


def test_a_misspelt_command_is_named(lapse):
    result = lapse("reprot", "talk.jsonl")

    assert result.exit_code == 2
    assert "Did you mean 'repro' or 'report'?" in result.output


def test_a_file_may_be_named_like_a_misspelt_command(lapse, tmp_path):
    lock_incident().save(tmp_path, "reprot")

    assert "6 turns" in lapse("reprot", "--judge", "text").output


def test_minimize_refuses_several_agents_in_the_settings(lapse, tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text('agent = "simulated,simulated"')
    monkeypatch.setenv("LAPSE_SETTINGS", str(tmp_path / "settings.toml"))
    result = lapse("minimize", lock_incident().save(tmp_path), "--out", "repro", "--yes")

    assert result.exit_code == 2
    assert "made with one agent" in result.output
