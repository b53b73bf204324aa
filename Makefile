# A thin front for CMake. docs/building.md describes the targets and the variables.
BUILD = build
PREFIX = /usr/local
JOBS = $(shell nproc)
WERROR = OFF
INSTALL_PACKAGES = yes
CUDA =
ANY_GPU = OFF
CMAKE_FLAGS =
WHEEL_BUILD = $(BUILD)/wheel
WHEEL_CUDA = $(BUILD)/cuda-12.4
ARGS =

# Everything but the program's own output goes to standard error.
need = $(if $(filter yes,$(INSTALL_PACKAGES)),scripts/install-packages $(1) >&2)
configure = cmake -S . -B '$(BUILD)' -G Ninja -DHEADROOM_TESTS=$(1) -DHEADROOM_WERROR=$(WERROR) \
	-DHEADROOM_ANY_GPU=$(ANY_GPU) $(if $(CUDA),-DHEADROOM_CUDA=$(CUDA),-UHEADROOM_CUDA) \
	$(CMAKE_FLAGS) >&2
compile = cmake --build '$(BUILD)' --parallel $(JOBS) --target $(1) >&2

.PHONY: all run test lint install package wheel clean
.NOTPARALLEL:

all:
	@$(call need,build)
	@$(call configure,OFF)
	@$(call compile,headroom)

run: all
	@'$(BUILD)/bin/headroom' $(ARGS)

test:
	@$(call need,build test)
	@$(call configure,ON)
	@$(call compile,headroom headroom_tests)
	@ctest --test-dir '$(BUILD)' --output-on-failure --no-tests=error $(ARGS)

lint:
	@$(call need,build test lint)
	@$(call configure,ON)
	@BUILD='$(BUILD)' JOBS=$(JOBS) scripts/lint $(ARGS)

install: all
	@cmake --install '$(BUILD)' --prefix '$(PREFIX)'

package: ANY_GPU = ON
package: all
	@$(call need,package)
	@cpack --config '$(BUILD)/CPackConfig.cmake' >&2

# Many machines have a driver too old for CUDA 13, so the wheel has a toolkit and a build of its own.
wheel_nvcc = $(if $(filter OFF,$(CUDA)),,-DCMAKE_CUDA_COMPILER=$(abspath $(WHEEL_CUDA))/bin/nvcc)
wheel:
	@$(call need,build wheel)
	@$(if $(wheel_nvcc),scripts/fetch-cuda '$(WHEEL_CUDA)' >&2)
	@$(MAKE) --no-print-directory all BUILD='$(WHEEL_BUILD)' ANY_GPU=ON \
		CMAKE_FLAGS='-DHEADROOM_PYTHON=ON $(wheel_nvcc) $(subst ','\'',$(CMAKE_FLAGS))'
	@cmake --build '$(WHEEL_BUILD)' --parallel $(JOBS) --target headroom_python >&2
	@scripts/build-wheel '$(WHEEL_BUILD)' '$(BUILD)/packages' >&2

clean:
	@test ! -e '$(BUILD)/build.ninja' || cmake --build '$(BUILD)' --target clean
