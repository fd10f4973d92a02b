import json
import random
import re
from pathlib import Path

import pytest

from dagspan._masking import credentials, name_starts, triggers
from dagspan._masking.policy import Policy, holds
from dagspan._masking.rules import Rule, all_rules, compiled

FIXTURES = Path(__file__).parents[2] / "test/fixtures"


def _texts():
    lines = (FIXTURES / "masking/secret.txt").read_text("utf-8").splitlines()
    cases = (FIXTURES / "cases/masking.jsonl").read_text("utf-8").splitlines()
    texts = [re.sub("[«»]", "", line).replace("⏎", "\n") for line in lines] + [json.loads(one)["text"] for one in cases]
    chance = random.Random(1)
    for text in texts:
        at = chance.randrange(len(text) + 1)
        yield text
        yield text[:at] + chance.choice([*" =:('\"\nİ", "api key", "_pin"]) + text[at:].swapcase()


def test_skipping_rules_finds_what_trying_them_all_finds(monkeypatch):
    policy = Policy(["pin"], (), (), ())

    def find_all():
        return [(text, list(credentials.find_credentials(text, policy, in_error=True))) for text in _texts()]

    def every_rule(lowered, is_named, _):
        return [rule for rule in all_rules() if (holds(lowered, rule.needs) if rule.needs else is_named)]

    found = find_all()
    monkeypatch.setattr(credentials, "rules_for", every_rule)
    monkeypatch.setattr(credentials, "starts_with_name", lambda _: False)
    assert sum(bool(hits) for _, hits in found) > 500
    assert found == find_all()


def test_skips_a_rule_whose_marks_the_text_lacks():
    plain, assigning = (
        set(triggers.rules_for(text, True, False)) for text in ("select user_key", "select user_key = 'a'")
    )
    assert plain < assigning < {rule for rule in all_rules() if not rule.needs}


def test_finds_the_start_of_each_name_that_holds_a_word():
    words = Policy(["pin"], (), (), ()).name_words
    for text in _texts():
        names = compiled("(?=(<name>))", True).finditer(text)
        starts = {name.start() for name in names if holds(name[1].lower(), words)}
        assert starts <= set(name_starts.name_starts(text, words)), text


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("(?!a|b)<target>", True),
        (r"(?<![\w.'-])(\w{2,9}) |(?<=')([\w.-]+)'", True),
        ("(<name>)=|set (<name>)", False),
        (r"(?<!\w)(\w+)=", False),
        (r"(?<![^\w.-])(\w+)=", False),
        (r"(?<![\w.-])([\w/]+)=", False),
    ],
)
def test_tells_which_rules_start_with_a_name(after, expected):
    assert name_starts.starts_with_name(Rule({"after": after, "secret": "(.)"})) is expected


def test_always_tries_a_rule_that_it_cannot_read(monkeypatch):
    assert not triggers._is_met(triggers._need_of("password="), frozenset())
    monkeypatch.setattr(triggers, "import_module", lambda _: object())
    assert triggers._is_met(triggers._need_of("passcode="), frozenset())
    assert not name_starts.starts_with_name(Rule({"after": "(<name>)=passcode", "secret": "(.)"}))
