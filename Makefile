PREFIX ?= /usr/local
LATCH := .build/release/latch
TOOLS := $(CURDIR)/.tools/python
PYTEST := $(TOOLS)/bin/pytest
# These tests keep every core busy, which would starve those that talk to servers.
PURE := ^(DriverKitTests|EngineTests|Fuzz|ImportingTests|ProvingTests|RuleLanguageTests|StoreTests|YAMLTests)\.
INTO = $(DESTDIR)$(PREFIX)
export PATH := $(PATH):$(TOOLS)/bin
# With hundreds of tests under way at once, a request waits behind them all for a thread, and can time out.
export SWT_EXPERIMENTAL_MAXIMUM_PARALLELIZATION_WIDTH ?= 8

.PHONY: run build test test-servers test-build lint install package bench soak races clean

# Builds Latch and runs the starter home.
run: build
	@$(LATCH) run rules

build: $(LATCH)

# Listing the sources lets `sudo make install` do without a Swift toolchain on root's PATH.
$(LATCH): Package.swift rules/home.yaml $(shell find Sources plugins -not -name '*.md')
	@scripts/install-packages
	swift build -c release --product latch --static-swift-stdlib $(SWIFT_FLAGS)
	@touch $@

test: $(TOOLS)/installed
	@$(MAKE) --no-print-directory --jobs 2 test-servers test-build
	scripts/check-api
	swift test --skip-build --filter '$(PURE)'
	swift test --skip-build --skip '$(PURE)'
	$(PYTEST) --numprocesses 3

test-servers: $(TOOLS)/installed
	@scripts/install-test-servers

test-build: $(TOOLS)/installed
	swift build --build-tests -debug-info-format none -Xswiftc -warnings-as-errors

lint: $(TOOLS)/installed
	@scripts/lint

install: $(LATCH)
	install -D -s $(LATCH) '$(INTO)/bin/latch'
	sed 's|@PREFIX@|$(PREFIX)|' packaging/latch.service | install -D -m 644 /dev/stdin '$(INTO)/lib/systemd/system/latch.service'
	$(LATCH) manual | gzip -9n | install -D -m 644 /dev/stdin '$(INTO)/share/man/man1/latch.1.gz'
	$(LATCH) completions bash | install -D -m 644 /dev/stdin '$(INTO)/share/bash-completion/completions/latch'
	$(LATCH) completions fish | install -D -m 644 /dev/stdin '$(INTO)/share/fish/vendor_completions.d/latch.fish'
	$(LATCH) completions zsh | install -D -m 644 /dev/stdin \
		'$(INTO)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_latch'

package: $(LATCH)
	@scripts/install-packages --package
	packaging/build-deb

bench: $(LATCH) $(TOOLS)/installed
	Tests/Bench/compare
	LATCH=$(LATCH) $(PYTEST) --capture=no Tests/Bench/costs.py Tests/Bench/dashboard.py Tests/Bench/windows.py Tests/Bench/growth.py
	LATCH=$(LATCH) $(PYTEST) --capture=no Tests/Bench/proving.py
	$(TOOLS)/bin/python Tests/Bench/charts.py $(LATCH)

soak: $(LATCH) $(TOOLS)/installed
	LATCH=$(LATCH) $(PYTEST) --capture=no Tests/Bench/soak.py

# Every test, under the thread sanitizer.
races: test-servers
	swift test --sanitize=thread --scratch-path .build/races --filter '$(PURE)'
	swift test --sanitize=thread --scratch-path .build/races --skip-build --skip '$(PURE)'
	TSAN_OPTIONS=halt_on_error=1 LATCH=.build/races/debug/latch $(PYTEST) --numprocesses 2 -m 'not plain_build'

$(TOOLS)/installed: Tests/requirements.txt scripts/install-packages
	@scripts/install-packages --tests
	python3 -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

clean:
	rm -rf .build .tools dist
