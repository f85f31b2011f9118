CARGO ?= cargo

.PHONY: bench-forwarding bench-licences build demo docs test

# The three binaries and the manual pages, in target/release.
build:
	@scripts/install-build-tools
	$(CARGO) build --locked --release --package muster --target-dir target
	target/release/muster man target/release/man

# Starts a local cluster, runs a few jobs on it, and leaves it up.
demo: build
	@scripts/demo target/release

# Times no-op jobs at home and forwarded. It needs root, and takes a few minutes.
bench-forwarding: build
	python3 bench/forwarding.py target/release

# Races the licence ledger against a counter and an ELIM. It takes about ten minutes.
bench-licences: build
	python3 bench/licences.py target/release

# Rewrites the lists in docs/compatibility.md from the tables in the code.
docs:
	@scripts/install-build-tools
	MUSTER_WRITE_DOCS=1 $(CARGO) test --locked --workspace --lib the_page_lists_what_the_tables_do

test:
	@scripts/install-build-tools
	@scripts/install-test-tools
	$(CARGO) test --locked --workspace --no-fail-fast
