"""The independent check of every answer. It shares no logic with the engines."""
