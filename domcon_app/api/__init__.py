"""The steps of the product as functions on DataFrames, files and catalogue names."""
