#!/bin/sh
# The `sdkpack` command, but with the Elixir package's `fetch`.
[ "$1" = fetch ] || exec "$REAL_SDKPACK" "$@"
shift
# Idle schedulers would spin. Without +JMsingle, the JIT needs a file that a test's limit on file sizes forbids.
export ERL_FLAGS='+S 1 +sbwt none +sbwtdcpu none +sbwtdio none +JMsingle true'
exec elixir -pa "$MODULES" "$REPO"/tests/it/elixir/fetch.exs "$@"
