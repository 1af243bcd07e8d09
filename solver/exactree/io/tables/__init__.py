"""Decision tables, read from text, workbooks and data in memory."""
