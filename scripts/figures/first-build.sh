#!/bin/bash
# cpu: the first make run of a fresh copy
# shellcheck source=scripts/figures/common.bash
source "$ROOT/scripts/figures/common.bash"

[[ -e $ROOT/.git ]] || skip 'it needs a checkout'
git clone -q "$ROOT" clone
timed "The first make run, on $(nproc) cores" make -s -C clone run INSTALL_PACKAGES=no
