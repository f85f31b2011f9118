CARGO ?= cargo

.PHONY: build demo test

# The three binaries, in target/release.
build:
	@scripts/install-build-tools
	$(CARGO) build --locked --release --package muster --target-dir target

# Starts a local cluster, runs a few jobs on it, and leaves it up.
demo: build
	@scripts/demo target/release

test:
	@scripts/install-build-tools
	@scripts/install-test-tools
	$(CARGO) test --locked --workspace --no-fail-fast
