# Watch three slow queries become fast
demo:
    cargo run --release -p eggplan-cli -- demo

# The tests. Those that need PostgreSQL or Chromium are skipped unless it is installed
test:
    cargo test --workspace

# Build the Python wheel, and test it in a fresh environment
python:
    bash .ci/python

# All that CI runs
ci:
    bash .ci/run

# Rewrite the plan snapshots to match today's plans
snapshots:
    INSTA_UPDATE=always cargo test --workspace

# Compare random queries with their optimized forms on SQLite
random count="100000":
    EGGPLAN_QUERIES={{count}} cargo test --release -p eggplan-testkit original_rows -- --nocapture

# Compare random queries with their rewrites over random materialized views
view-pairs count="100000":
    EGGPLAN_PAIRS={{count}} cargo test --release -p eggplan --test it every_rewrite -- --nocapture

# Fuzz one target: sql, ddl, log, statistics or substrait. Needs cargo-fuzz
[working-directory: 'crates/eggplan-fuzz']
fuzz target seconds="600":
    mkdir -p corpus/{{target}}
    cargo fuzz run --fuzz-dir . -s none {{target}} corpus/{{target}} $(ls -d seeds/{{target}} 2>/dev/null) -- -max_total_time={{seconds}} -timeout=10

# Run one benchmark from benches/benches
bench name:
    cargo bench --bench {{name}}

# Compare the rows of a folder of TPC-DS queries on DataFusion, with and without eggplan
datafusion-tpcds queries scale="0.1":
    cargo run --release --manifest-path crates/eggplan-datafusion/Cargo.toml -p eggplan-tpc -- tpcds '{{join(invocation_directory(), queries)}}' --scale {{scale}}
