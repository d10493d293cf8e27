"""Folders with known values, and the public sets by name."""

import functools
import hashlib
import json
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import lightning_magnet as lm
from lightning_magnet.datasets import benchmarks, public_sets
from lightning_magnet.datasets.benchmarks import read_benchmark
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.public_sets import PublicSet, source_path

SHOPS = {"first": "1 2\n2 1 0 6 1 1 8\n", "Second": "1 2\n2 1 0 1 1 1 2\n"}  # one job each, of 14 and of 3


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "shops").mkdir()
    for name, text in SHOPS.items():
        (tmp_path / "shops" / f"{name}.txt").write_text(text)
    return tmp_path / "shops"


def references(folder):
    return {each.name: each.known and each.known.objective for each in read_benchmark(lm.SCHEDULING, folder).examples}


@pytest.mark.parametrize(
    "text",
    [
        "problem,objective\nfirst,12.5\nSecond,3\n",
        "\ufeffProblem;Objective\r\nsecond;3\r\n;\r\n\r\nFIRST;12,5\r\n",
        "Best known values\n\nobjective\tproblem\n12.5\t first \n3\tSecond\n",
        "problem,makespan,Source,\nfirst,12.5,a book\nSecond,3,\nthird,9,\n",
    ],
)
def test_a_table_of_values_reads_as_people_save_it(folder, text):
    (folder / "Best-Known.csv").write_text(text, newline="")
    assert references(folder) == {"first": 12.5, "Second": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problem,objective\nfirts,14\nSecond,3\n", "row 2: there is no problem 'firts', and 'first' has no row"),
        ("problem,objective\nfirst,14\nFirst,13\n", "row 3: 'First' is listed twice"),
        ("problem,objective\nfirst,189 to 193\n", "row 2, objective: '189 to 193' must be one plain number"),
        ("problem,objectiv\nfirst,14\n", "Did you mean 'objective'"),
        ("problem,travel\nfirst,14\n", "'makespan' is missing"),
        ("problem,objective\nfirst,14,5\n", "row 2: '5' stands under no heading"),
        ("problem,objective\n,14\n", "row 2: the problem is missing"),
        ("name,objective\nfirst,14\n", "Head the column of names 'problem'"),
        ("problem,objective,makespan\nfirst,14,15\n", "the objective is 14, but its terms come to 15"),
        ("problem;objective\nfirst;1.244\n", "could be thousands or decimals"),
    ],
)
def test_a_table_that_is_not_understood_is_refused_with_its_place(folder, text, message):
    (folder / "best-known.csv").write_text(text)
    with pytest.raises(lm.InputError, match=f"best-known.csv.*{message}"):
        references(folder)


@pytest.mark.parametrize("name", ["best_known.csv", "Best known.xlsx"])
def test_a_table_under_a_near_name_is_not_passed_over(folder, name):
    (folder / "best_known.csv").write_text("problem,objective\nfirst,14\n")
    (folder / "best_known.csv").rename(folder / name)
    with pytest.raises(lm.InputError, match=r"must be saved as best-known\.csv"):
        references(folder)


def test_terms_are_weighed_as_the_problem_weighs_them(tmp_path):
    problem = lm.SchedulingProblem([[1]], location=[[3, 4]], speed=1, objective={"robots": 1000, "travel": 2})
    (tmp_path / "a.json").write_text(json.dumps(problem.to_dict()))
    (tmp_path / "best-known.csv").write_text("problem,robots,travel\na,1,5\n")
    assert references(tmp_path) == {"a": 1010}


def test_the_best_published_value_stands_in_where_none_is_known(tmp_path):
    lines = [json.dumps(lm.SchedulingProblem([[length]]).to_dict()) for length in (4, 5)]
    (tmp_path / "problems.jsonl").write_text("\n".join(lines))
    (tmp_path / "published.csv").write_text("problem,milp,policy\n0,7,6\n1,8,\n")
    (tmp_path / "published-sources.csv").write_text(
        "method,source,date,gap\nMILP,A journal,2025,\nother,A book,2020,12\n"
    )
    assert references(tmp_path) == {"0": 6, "1": 8}
    published = {each.citation.method: each for each in read_benchmark(lm.SCHEDULING, tmp_path).published}
    assert (published["MILP"].citation.source, published["MILP"].objectives) == ("A journal", {"0": 7, "1": 8})
    assert (published["policy"].objectives, published["other"].citation.gap) == ({"0": 6}, 12)
    (tmp_path / "best-known.csv").write_text("problem,objective\n0,4\n1,5\n2,6\n")  # of which the mean would be too
    assert len(read_benchmark(lm.SCHEDULING, tmp_path).published) == 2


@pytest.fixture
def owner(tmp_path, monkeypatch):
    """A set called `shops`, on a server of our own. Gives its folder there, and the paths that are asked for."""
    served, asked = tmp_path / "server" / "them" / "sets" / "abc" / "shops", []
    served.mkdir(parents=True)
    files = []
    for name, best in (("first", 12), ("Second", 3)):
        (served / f"{name}js.txt").write_text(SHOPS[name])
        sha256 = hashlib.sha256(SHOPS[name].encode()).hexdigest()
        files.append({"name": f"{name}js.txt", "problem": name, "best": best, "sha256": sha256})
    entry = {"name": "shops", "family": "scheduling", "credit": "two shops", "files": files}
    entry |= {"repository": "them/sets", "commit": "abc", "folder": "shops"}
    entry |= {"published": [{"method": "theirs", "source": "A journal", "date": "2024", "gap": 9.5}]}
    monkeypatch.setitem(public_sets.public_sets(), "shops", PublicSet.of(entry))

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "server")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MAGNET_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield served, asked
        server.shutdown()


def test_a_public_set_is_fetched_once_and_scored_beside_its_papers(owner, tmp_path):
    words = ["data.source=shops", f"data.root={tmp_path}", "wandb.mode=disabled"]
    report = lm.evaluate(*words, output=tmp_path / "report")
    assert report.records.query("method == 'edf'").set_index("problem")["gap"].to_dict() == {
        "first": 2 / 12,
        "Second": 0,
    }
    theirs = report.table("results").set_index("method").loc["theirs (published)"]
    assert (theirs["gap (%)"], theirs["source"]) == (9.5, "A journal (2024)")
    source_path(DataConfig(source="shops", root=tmp_path))
    assert sorted(owner[1]) == ["/them/sets/abc/shops/Secondjs.txt", "/them/sets/abc/shops/firstjs.txt"]


def test_a_file_that_has_changed_or_gone_at_its_owners_is_not_kept(owner, tmp_path):
    data = DataConfig(source="shops", root=tmp_path)
    (owner[0] / "firstjs.txt").write_text(SHOPS["Second"])
    with pytest.raises(OSError, match=r"firstjs\.txt \(it is not the file that was published\)"):
        source_path(data)
    (owner[0] / "firstjs.txt").unlink()
    with pytest.raises(OSError, match=r"\(HTTPError\)\. Try again, or save it as .*first\.txt"):
        source_path(data)
    assert list((tmp_path / "public" / "shops").iterdir()) == []


def test_a_copy_of_a_public_set_is_that_set_but_a_part_has_no_published_mean(owner, folder):
    assert references(folder) == {"first": 12, "Second": 3}
    whole = read_benchmark(lm.SCHEDULING, folder)
    assert [each.name for each in whole.published] == ["theirs" + benchmarks.PUBLISHED]
    assert not whole.part(whole.examples[:1]).published
    (folder / "first.txt").write_text(SHOPS["first"].replace("8", "9"))
    assert references(folder) == {"first": None, "Second": 3} and not read_benchmark(lm.SCHEDULING, folder).published


@pytest.mark.parametrize(
    ("family", "name", "kinds", "values"),
    [
        (lm.SCHEDULING, "fjsp", {"brandimarte", "kacem"}, {"mk10": 193, "k3": 7}),
        (lm.SCHEDULING, "job-shop", {"taillard"}, {"ta02": 1244}),
        (lm.ASSIGNMENT, "unit-cost", {"unit-cost"}, {"wta_50x100x2": 5397.161542}),
    ],
)
def test_the_digests_are_those_of_the_published_files(public, family, name, kinds, values):
    examples = read_benchmark(family, public / name).examples
    assert {each.kind for each in examples} == kinds
    assert {each.name: each.reference[0] for each in examples}.items() >= values.items()
