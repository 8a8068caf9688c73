PREFIX ?= /usr/local
TOOLS := $(CURDIR)/.tools/python
export PATH := $(PATH):$(TOOLS)/bin

.PHONY: run build test lint clean

# Builds Latch and runs the starter home.
run: build
	@.build/release/latch run rules

build:
	@scripts/install-packages
	swift build -c release --product latch --static-swift-stdlib

test: $(TOOLS)/installed
	@scripts/install-test-servers
	swift build --build-tests -Xswiftc -warnings-as-errors
	swift test --skip-build
	$(TOOLS)/bin/pytest --numprocesses 3

lint: $(TOOLS)/installed
	@scripts/lint

$(TOOLS)/installed: Tests/requirements.txt scripts/install-packages
	@scripts/install-packages --tests
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

clean:
	rm -rf .build .tools dist
