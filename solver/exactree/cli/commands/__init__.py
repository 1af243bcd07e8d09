"""The commands, a module for each topic. A function under `@command` there is all it takes."""
