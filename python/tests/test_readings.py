import json


def test_stats_are_numbers_under_flat_names(machine):
    machine.env.update(NVML_STANDIN_IDLE="", NVML_STANDIN_FAULT="failing:2")
    assert json.loads(machine.devtop("stats", "--json").stdout)["cuda:2/power_watts"] is None
    machine.python("""
        stats = devtop.stats()
        assert {type(value) for value in stats.values()} == {float}
        assert stats["cuda:1/utilization_percent"] == 90 and "cuda:2/power_watts" not in stats
        assert devtop.stats(["cuda:0"])["power_watts"] == 640
        assert "no cuda:9" in str(raised(ValueError, devtop.stats, 9))
    """)


def test_a_snapshot_is_a_dict_whose_table_keeps_text_as_text(machine):
    machine.devtop("exclude", "1", "--note", "<b>fan</b>")
    machine.python("""
        snapshot = devtop.snapshot()
        assert snapshot["version"] == 1 and snapshot["devices"][1]["id"] == "cuda:0"
        table = snapshot._repr_html_()
        assert table.count("<tr>") == 10 and "&lt;b&gt;fan" in table and "<b>" not in table
    """)


def test_env_as_json_and_as_a_dotenv_file(machine):
    assert json.loads(machine.devtop("env", "--json").stdout) == {"version": 1, "devices": [], "variables": {}}
    machine.devtop("lock", "2,5")
    answer = json.loads(machine.devtop("env", "--json").stdout)
    assert answer["devices"] == ["cuda:2", "cuda:5"] and answer["variables"]["CUDA_VISIBLE_DEVICES"] == "2,5"
    lines = machine.devtop("env", "--dotenv").stdout.splitlines()
    assert dict(line.split("=", 1) for line in lines) == answer["variables"]
    assert "only one" in machine.devtop("env", "--json", "--dotenv", status=2).stderr


def test_importing_loads_no_slow_module(machine):
    code = "import sys; before = set(sys.modules); import devtop; print(*set(sys.modules) - before)"
    loaded = machine.run(machine.command("")[0], "-c", code).stdout.split()
    assert {name for name in loaded if not name.startswith("devtop")} <= {"__future__", "_socket"}
