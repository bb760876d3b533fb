import pandas as pd

import domcon_app


def test_the_commands_and_the_api_give_in_spark_what_they_give_here(domcon, data, spark):
    table = data.with_suffix(".parquet")
    pd.read_csv(data).to_parquet(table)
    for name, where in (("here", ()), ("there", ("--spark", "local[2]"))):
        domcon("learn", table, "-o", f"{name}.json", *where)
        options = "--theory", "here.json", "--model", "lr", "--attack", "pgd", "--rows", 9
        domcon("audit", table, *options, "--no-pdf", "-o", name, *where)
    assert (
        domcon("rules", "here.json", "--json").json == domcon("rules", "there.json", "--json").json
    )
    assert domcon("compare", "here", "there", "--json").json["newly_safe"] == []

    frame = spark.read.parquet(str(table))
    theory = domcon_app.with_rules(domcon_app.learn(frame), accept=["ttl <= 64"])
    rejected = domcon_app.check(theory, frame).where("NOT valid").count()
    assert rejected == (pd.read_csv(data)["ttl"] > 64).sum() > 0
