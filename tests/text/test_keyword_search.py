"""The search that skills and tools share."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tui.text.keyword_search import SearchIndex

DOCUMENTS = [
    ("notes", "Keeps notes about an issue or a branch."),
    ("create_issue", "Opens a ticket."),
    ("listGitBranches", "Shows what is in a repository."),
    ("housepurchasingtool", "All about a house, in one tool."),
    ("resume", "Rédiger un résumé professionnel."),
    ("deploy", "Deploys containers to Kubernetes."),
    ("do", "Anything."),
    ("zh-translate", "把文档翻译成英文"),
    ("zh-weather", "查询城市的天气预报"),
    ("zh-cats", "画猫"),
    ("ja", "会議の議事録を要約する"),
    ("ko", "코드를 검토합니다"),
    ("th", "แปลเอกสารเป็นภาษาอังกฤษ"),
    ("ru", "Перевод документов"),
    ("hi", "मौसम की जानकारी"),
]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("issues", "create_issue"),
        ("git branch", "listGitBranches"),
        ("deploying a container", "deploy"),
        ("kubernets", "deploy"),
        ("purchase", "housepurchasingtool"),
        ("REDIGER", "resume"),
        ("do", "do"),
        ("list_git_branches", "listGitBranches"),
        ("明天北京天气怎么样", "zh-weather"),
        ("请翻译这份PDF", "zh-translate"),
        ("我要一只猫", "zh-cats"),
        ("議事録をまとめて", "ja"),
        ("코드 검토", "ko"),
        ("ช่วยแปลเอกสาร", "th"),
        ("нужны документы", "ru"),
        ("आज का मौसम", "hi"),
    ],
)
def test_the_best_match(query, best):
    assert SearchIndex(DOCUMENTS).search(query)[0].name == best


@pytest.mark.parametrize(
    "query", ["", "  ", "the of and", "xylophone", '" OR * NEAR(', "\0\ud800", "z" * 10**6], ids=range(7)
)
def test_queries_that_match_nothing(query):
    assert SearchIndex(DOCUMENTS).search(query) == []
    assert SearchIndex([]).search(query) == []


def test_ties_keep_their_order_from_any_thread():
    index = SearchIndex((f"tool{number}", "Reads files.") for number in range(50))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: [hit.name for hit in index.search("read", 3)], range(8)))
    assert found == [["tool0", "tool1", "tool2"]] * 8
