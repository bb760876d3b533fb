"""Tables that lie in Spark. No other package imports pyspark, and this file does not either."""


def is_spark_frame(data: object) -> bool:
    kind = type(data)
    return kind.__module__.startswith("pyspark.sql") and kind.__name__ == "DataFrame"
