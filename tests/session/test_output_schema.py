"""Schemas for `--output-schema` whose faults jsonschema itself does not report."""

import pytest

from tests.support.project import write
from tui.core.errors import UsageError
from tui.session.turn.output_schema import OutputSchema


@pytest.mark.parametrize("dialect", [5, ["draft-07"], {"a": 1}, "http://["])
def test_a_dialect_that_is_no_uri_is_named(tmp_path, dialect):
    with pytest.raises(UsageError, match=r"schema\.json .*\$schema"):
        OutputSchema(write(tmp_path / "schema.json", {"$schema": dialect}))
