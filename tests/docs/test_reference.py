"""The reference tables name all that the code has, and nothing that it lacks."""

import inspect
import re
from argparse import _SubParsersAction
from dataclasses import fields
from typing import get_args

import pytest

from checkrein import AsyncClient, Client, ToolContext, messages
from checkrein.api.asyncapi import _PUBLISHED
from checkrein.api.endpoints import ENDPOINTS
from checkrein.api.requests import RecordSearch
from checkrein.client import operations
from checkrein.config.destinations import EventName
from checkrein.config.schema import Config
from checkrein.resources import FINAL_STATUSES, AuditRecord, Reason, RunStatus
from checkrein.settings import SERVICES, KafkaSecurity
from checkrein_cli.exits import Exit
from checkrein_cli.grammar import build_parser
from checkrein_eval.cases import Case
from tests.docs import source
from tests.docs.pages import PAGES, page, spans, spelt_out

# Where each kind of section in checkrein.yaml is described.
HOMES = {
    "configuration#sections": ["Config"],
    "configuration#principals": ["Principal"],
    "configuration#tools": ["Tool"],
    "configuration#agents": ["Agent", "Limits"],
    "agents": ["Planning", "Questions", "Memory", "Transcript"],
    "approval-systems#notify-people": ["Channel", "Email", "Webhook"],
    "approval-systems#connect-an-approval-system": ["ApprovalSystem"],
    "audit#settings": ["AuditSettings"],
    "brakes": ["Budget", "Cap", "Breaker", "Prices", "Throttled"],
    "changing-agents": ["Version", "Trial", "Thresholds"],
    "console": ["Console", "OidcClient"],
    "designing-agents": ["Routing"],
    "identity": ["Oidc", "Claims"],
    "kafka": ["Trigger"],
    "mcp": ["Mcp", "Direct"],
    "models": ["Model", "Quirks"],
    "policy": ["Rule", "Fact", "Escalation"],
    "privacy": ["Privacy"],
    "recovery": ["Probe", "Undo"],
    "sandbox": ["Sandbox"],
    "tools": ["OncePer", "KnownError"],
    "tools-http": ["Http", "OpenApi", "Basic", "OAuth"],
    "tools-sql-email": ["Sql", "EmailTool"],
}
_SCHEMA = Config.model_json_schema()
SECTIONS = {name: set(each.get("properties", ())) for name, each in {**_SCHEMA["$defs"], "Config": _SCHEMA}.items()}
NOT_FOR_USERS = {"builtin"}


def test_every_section_of_the_config_has_a_page():
    assert {name for names in HOMES.values() for name in names} == {name for name, keys in SECTIONS.items() if keys}


@pytest.mark.parametrize("address", HOMES)
def test_config_keys(address):
    home = page(address)
    keys = {key for name in HOMES[address] for key in SECTIONS[name]} - NOT_FOR_USERS
    shown = set(re.findall(r"\w+", " ".join([*spans(home.prose), *home.code("yaml")])))
    tabled = {key for name in home.names("key") + home.names("quirk") for key in name.split(".") if key}

    assert keys - shown == set()
    assert tabled - keys - {"oidc"} == set()


def test_keys_of_a_golden_case():
    schema = Case.model_json_schema()
    expect = schema["$defs"][schema["properties"]["expect"]["$ref"].rpartition("/")[2]]
    evaluation = page("evaluation")

    assert {*evaluation.names("key"), "expect"} == set(schema["properties"])
    assert set(evaluation.names("under")) == set(expect["properties"])


def commands(parser, name=""):
    below = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    if not below:
        yield name.strip(), {option for action in parser._actions for option in action.option_strings}
    for action in below:
        for word, child in action.choices.items():
            yield from commands(child, f"{name} {word}")


def test_commands_and_options():
    cli, options = page("cli"), dict(commands(build_parser()))
    common = {"-h", "--help", *(name.split()[0] for name in cli.names("option"))}
    listed = set()
    for row in cli.rows("command"):
        names = [re.match(r"(audit |import )?[a-z-]+", usage)[0] for usage in spans(row["command"])]
        listed.update(names)
        taken = set().union(*(options[name] for name in names))
        assert set(re.findall(r"`(--[a-z-]+)", row["what"])) - (common & taken) == taken - common, names

    assert listed == set(options)
    assert common <= set().union(*options.values())
    assert {int(row["exit"]) for row in cli.rows("exit")} == set(Exit)


def test_endpoints_with_their_roles_and_fields():
    everyone = {"requester", "approver", "operator", "auditor"}
    listed = {}
    for row in page("http").rows("request"):
        roles = {"any": everyone, "none": set()}.get(row["role"], set(row["role"].split(", ")))
        for method, path, query, body in re.findall(r"`(\w+) ([^?`]+)([^`]*)`(?: `\{(.*?)\}`)?", row["request"]):
            route = method, re.sub(r"\{\w+\}", "{id}", path)
            listed[route] = roles, set(re.findall(r"\w+", query)), set(re.findall(r"[\w?]+", body))

    assert listed == {
        (each.method, each.path): (
            set(each.roles),
            set(each.query.model_fields) - {"limit", "after"},
            {name + "?" * (not field.is_required()) for name, field in getattr(each.body, "model_fields", {}).items()},
        )
        for each in ENDPOINTS
    }
    assert set(page("http").names("path")) <= source.STRINGS


def test_sdk_methods_and_their_keywords():
    methods = {name for name in dir(Client) if not name.startswith(("_", "iter_"))} - {"close"}
    listed = [usage for usage in page("sdk").names("method") if usage.endswith(")")]

    assert {usage.partition("(")[0] for usage in listed} == methods
    assert methods <= set(dir(AsyncClient))
    for usage in listed:
        name = usage.partition("(")[0]
        taken = set(inspect.signature(getattr(operations, name, getattr(Client, name))).parameters)
        taken |= set(RecordSearch.model_fields) if "wanted" in taken else set()
        assert set(re.findall(r"(\w+)=", usage)) <= taken, name
    assert set(page("tools").names("field")) == {field.name for field in fields(ToolContext)}


def test_variables():
    name = r"CHECKREIN_[A-Z_]*[A-Z]\b"
    known = source.words(name) | {f"CHECKREIN_KAFKA_{field.name.upper()}" for field in fields(KafkaSecurity)}
    known |= {f"CHECKREIN_{service.upper()}_URL" for service in SERVICES if service != "gateway"}

    assert set(page("environment").names("variable")) == known | {"OTEL_*"}
    assert {found for each in PAGES for found in re.findall(name, each.text)} == known | {"CHECKREIN_TEST_DATA"}


def test_statuses_and_reasons():
    section = page("codes#statuses-and-reasons")

    assert set(section.names("reason")) == set(get_args(Reason))
    assert set(section.names("status")) | FINAL_STATUSES == set(get_args(RunStatus))


def test_codes_that_the_model_is_told():
    given = {"Denial": 0, "Outcome": 2, "Served": 3, "decline": 3, "_broke": 1}
    listed = set(page("codes#what-the-model-is-told").names("code"))

    assert {code for maker, position in given.items() for code in source.values(maker, position)} <= listed
    assert {code.removesuffix("STATUS") for code in listed} <= source.STRINGS


def test_http_errors():
    made = source.arguments("Refusal", outside="console")
    listed, status = set(), None
    for row in page("codes#http-errors").rows("code"):
        status = int(row["status"] or status)
        listed |= {(status, code) for code in spans(row["code"])}

    assert {code for _, code in listed} == {code for _, codes, *_ in made for code in codes}
    assert {(status, code) for statuses, codes, *_ in made for status in statuses for code in codes} <= listed


def test_record_types_and_fields():
    recorded = source.arguments("record", "note", "record_config", "Noted")
    written = {value for call in recorded for each in call for value in each if re.fullmatch(r"\w+\.\w+", str(value))}
    subjects = "|".join({type.partition(".")[0] for type in written} - {"result"})
    types = written | source.words(rf"^(?:{subjects})\.[a-z_]+$")
    types |= {f"run.{status}" for status in FINAL_STATUSES} | {f"approval.{event}" for event in get_args(EventName)}
    types |= {f"erasure.{what}" for what in (*source.values("_note", 2), "previewed", "too_many_runs")}
    types |= {"canary.promoted", "canary.withdrawn"}
    audit = page("audit#what-is-recorded")

    assert spelt_out(audit.names("type")) == types - {"permit.key", "permit.pub"}
    assert set(audit.names("field")) == set(AuditRecord.__struct_fields__)


def test_topics_and_their_events():
    kafka = page("kafka")
    topics = {value for name, value in vars(messages).items() if name.endswith("_TOPIC")}
    events = {f"checkrein.{type}" for carried in _PUBLISHED.values() for types in carried.values() for type in types}
    listed = [name for name in kafka.names("`type`") if name.startswith((".", "checkrein."))]

    assert set(kafka.names("topic")) == topics | {messages.inbox_topic("*")}
    assert spelt_out(listed) == events | {"checkrein.approval.decision"}


def test_metrics():
    made = {name for kind in ("Counter", "Gauge", "Histogram") for name in source.values(kind, 0)}

    assert {f"checkrein_{name}" for name in page("telemetry").names("`checkrein_…`")} == made
