"""Many instances at once: `bench`, its report, and the hunt for worst cases."""
