"""The search for identification keys, which never lists their inputs."""
