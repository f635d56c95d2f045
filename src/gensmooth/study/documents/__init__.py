"""The paper and the report, made from the written records and the text in paper/."""
