"""What `-p` gives a script: JSON that fits a schema, and the count of denied calls."""

import json

import pytest

from tests.support.model_server import call, say
from tests.support.project import write

RISK = {"type": "object", "properties": {"risk": {"enum": ["low", "high"]}}, "required": ["risk"]}


@pytest.fixture
def asking(tmp_path):
    return "-p", "Judge it", "--output-schema", write(tmp_path / "schema.json", RISK)


@pytest.mark.parametrize("reply", ['{"risk": "low"}', 'Here:\n```json\n{\n "risk": "low"\n}\n```\nBye.'])
def test_an_answer_that_fits_is_all_of_stdout(gbs, asking, model_server, reply):
    model_server.script(call("glob", pattern="*"), say(reply))
    assert gbs(*asking).stdout == '{"risk": "low"}\n'
    assert len(model_server.requests) == 2 and '"high"' in model_server.requests[0]["messages"][1]["content"]


def test_the_model_is_told_what_does_not_fit(gbs, asking, model_server):
    model_server.script(say("Fine."), say('{"risk": "none"}'), say('{"risk": "high"}'))
    assert gbs.events(*asking)[-1]["output"] == {"risk": "high"}
    last = model_server.requests[-1]
    assert "$.risk: 'none' is not one of" in last["messages"][-1]["content"] and not last.get("tools")


@pytest.mark.parametrize("reply", ["Fine.", "{}", '{"risk": "low", "n": NaN}', '{"risk": "low", "n": 1e999}'])
def test_one_that_never_fits_exits_1_with_nothing_on_stdout(gbs, asking, model_server, reply):
    model_server.script(say(reply), say(reply), say(reply))
    done = gbs(*asking, code=1)
    assert not done.stdout and "does not fit" in done.stderr


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no file"), ("{", "line 1"), ("[]", "object"), ({"type": "text"}, "$.type")]
)
def test_a_bad_schema_is_named_before_any_request(gbs, tmp_path, model_server, content, cause):
    path = tmp_path / "bad.json"
    if content:
        write(path, content)
    said = gbs("-p", "Go", "--output-schema", path, code=2).stderr
    assert str(path) in said and cause in said and not model_server.requests


def test_a_pattern_that_python_lacks_is_named_as_such(gbs, asking):
    write(asking[-1], {"properties": {"name": {"pattern": r"^\p{L}+$"}}})
    said = gbs(*asking, code=2).stderr
    assert "Python's regular expressions" in said and "name.pattern" in said and "no valid" not in said


@pytest.mark.parametrize(
    ("schema", "requests"),
    [
        ({"items": {"patternProperties": {"(": {}}, "additionalProperties": False}}, 0),
        ({"$ref": "#/parts/row", "parts": {"row": {"patternProperties": {"(": {}}}}}, 1),
    ],
)
def test_a_bad_pattern_that_the_dialect_lets_through_is_named(gbs, asking, model_server, schema, requests):
    write(asking[-1], {"$schema": "http://json-schema.org/draft-04/schema#", **schema})
    model_server.script(say('{"a": 1}'))
    said = gbs(*asking, code=2 - requests).stderr
    assert "Python's regular expressions" in said and "Traceback" not in said
    assert len(model_server.requests) == requests


def test_multiples_are_reckoned_in_decimal(gbs, asking, model_server):
    dialect = "http://json-schema.org/draft-07/schema#"
    write(asking[-1], {"$schema": dialect, "multipleOf": 0.01, "items": {"$ref": "#"}})
    model_server.script(say("[19.995]"), say("[19.99, 0.07, 3]"))
    assert gbs(*asking).stdout == "[19.99, 0.07, 3]\n"


def test_a_schema_as_windows_saves_it(gbs, asking, model_server):
    asking[-1].write_bytes(json.dumps(RISK, indent=1).replace("\n", "\r\n").encode("utf-16"))
    model_server.script(say('{"risk": "low"}'))
    assert json.loads(gbs(*asking).stdout) == {"risk": "low"}


def test_a_reference_is_never_downloaded(gbs, asking, model_server):
    write(asking[-1], {"$ref": f"{model_server.url}/schema.json"})
    model_server.script(say("{}"))
    assert "leads nowhere" in gbs(*asking, code=1).stderr
    assert not any("schema.json" in seen.path for seen in model_server.seen)


def test_denied_counts_cards_and_rules_also_in_a_subagent(gbs, workspace, model_server):
    write(workspace / "secret", "x")
    touch, read = call("run_command", command="touch a"), call("read_file", path="secret")
    missing, task = call("read_file", path="missing"), call("task", prompt="Touch", kind="general")
    model_server.script(touch, read, missing, task, touch, read, say("No."), say("No."), say("Hi."))
    assert gbs.events("-p", "Go", "--deny", "read_file(secret)")[-1]["denied"] == 4
    assert gbs.events("-p", "Hello")[-1]["denied"] == 0
    assert [row["scripted"] for row in gbs.json("history")["conversations"]] == [True, True]
