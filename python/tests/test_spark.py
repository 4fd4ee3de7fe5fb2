import os
import sys
from importlib.util import find_spec
from pathlib import Path

import fairpolicy
import pyarrow as pa
import pytest
from conftest import ADULT, ROLES, assert_same
from fairpolicy import _native, _spark
from pyspark.sql import SparkSession

RULES = """
features age, education_num, occupation;
require equal_opportunity(by sex) < 0.05 confidence 95%;
report tpr(by race, weight = fnlwgt), mean_of(age), sd_of(age) per sex confidence 95%;
report roc_auc(by race), average_precision(weight = fnlwgt), scoring_rate(by sex) confidence 95%;
report consistency(by sex), counterfactual_consistency(by sex) confidence 95%;
"""


@pytest.fixture(scope="module")
def spark():
    home = Path(find_spec("pyspark").origin).parent
    scala = next(home.glob("jars/scala-library-*")).name.removeprefix("scala-library-").rsplit(".", 1)[0]
    os.environ.update(
        SPARK_HOME=str(home), SPARK_SCALA_VERSION=scala, PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1"
    )
    builder = SparkSession.builder.master("local-cluster[2,1,2048]").config("spark.ui.enabled", "false")
    session = builder.config("spark.sql.shuffle.partitions", 4).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def adult(spark):
    # Two sexes cannot fill all of these partitions.
    frame = spark.read.parquet(str(ADULT)).repartition(6, "sex", "predicted")
    assert 0 in frame.rdd.glom().map(len).collect()
    return frame


def assert_as_on_one_machine(outcome, policy, **options):
    assert_same(outcome.json["rules"], fairpolicy.check(policy, ADULT, **options).json["rules"])


def test_the_outcome_equals_that_of_one_machine(adult, tmp_path):
    (tmp_path / "roles.fair").write_text(ROLES)
    (tmp_path / "gate.fair").write_text('import "roles.fair";' + RULES)
    assert_as_on_one_machine(fairpolicy.check(tmp_path / "gate.fair", adult), tmp_path / "gate.fair")


def test_a_baseline_is_counted_the_same_way(adult):
    policy = ROLES + "report tpr(by sex) - baseline(tpr(by sex, prediction = score > 0.3)), rows"
    assert_as_on_one_machine(fairpolicy.check(policy, adult, baseline=adult), policy, baseline=ADULT)


def test_a_task_that_fails_once_is_counted_once(adult, tmp_path, monkeypatch):
    counting = _spark._counting

    def failing_once(*args):
        count = counting(*args)

        def attempt(batches):
            from pyspark import TaskContext

            yield from count(batches)
            task = TaskContext.get()
            (tmp_path / f"{task.partitionId()}-{task.attemptNumber()}").touch()
            if task.attemptNumber() == 0:
                raise RuntimeError("lost after its state was sent")

        return attempt

    monkeypatch.setattr(_spark, "_counting", failing_once)
    policy = ROLES + "report rows, total(weight = fnlwgt), roc_auc"
    assert_as_on_one_machine(fairpolicy.check(policy, adult), policy)
    assert (tmp_path / "0-0").exists() and (tmp_path / "0-1").exists()


def test_rows_are_collapsed_and_refused_past_the_limit(adult):
    # Each distinct score takes 16 bytes, with its count.
    assert (
        fairpolicy.check(ROLES + "score education_num; report roc_auc", adult, max_state_bytes=5000).verdict == "none"
    )
    with pytest.raises(fairpolicy.PolicyError, match="more than 5,000 bytes"):
        fairpolicy.check(ROLES + "report roc_auc", adult, max_state_bytes=5000)


def test_a_state_of_another_plan_or_version_is_an_error():
    def counter(text):
        return _native.Counter(_native.Policy(None, text, [None] * 4, None).bundle(), ["x"])

    sent = counter("report mean_of(x)")
    sent.update(0, pa.record_batch({"x": [1.0]}))
    state = sent.state(0)
    other_version = state.replace(fairpolicy.__version__.encode(), b"9" * len(fairpolicy.__version__), 1)
    for policy, bad, words in [
        ("report sum_of(x)", state, "another plan"),
        ("report mean_of(x)", other_version, "by version 999"),
        ("report mean_of(x)", state[:-9], "cut short"),
    ]:
        with pytest.raises(fairpolicy.PolicyError, match=words):
            counter(policy).merge(0, bad)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_the_files_that_spark_writes_are_read_as_they_are(spark, adult, tmp_path, version):
    typed = adult.selectExpr(
        "*", "cast(age as tinyint) as small", "cast(hours_per_week as decimal(5, 2)) as hours",
        "date_add(date'2020-01-01', cast(age % 2 as int)) as day", "nullif(race, 'Other') as known",
    )  # fmt: skip
    typed.write.option("parquet.writer.version", version).partitionBy("sex").parquet(str(tmp_path / "out"))
    policy = ROLES + "report tpr(by sex, known), roc_auc(by day), mean_of(small), sum_of(hours), rows(by small)"
    assert_same(
        fairpolicy.check(policy, tmp_path / "out").json["rules"],
        fairpolicy.check(policy, typed.toArrow()).json["rules"],
    )
