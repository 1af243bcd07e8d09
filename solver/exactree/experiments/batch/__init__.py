"""How `bench` runs its jobs. In the order in which a job meets them:

jobs          what a job is, and its record
suites        turns paths, options and TOML suites into jobs
cluster       sends the jobs to dask's workers
watchdog      on a worker: hands each job to a child process, and kills one that passes a limit
runner        that child process
measurements  what it computes for a job
journal       keeps the records in results.jsonl, from which a later run resumes
claims        finds the records that contradict each other
"""
