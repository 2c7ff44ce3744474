# The NIF finds the SDK's libraries beside itself, so a release runs wherever it is moved.
PKG_CONFIG := PKG_CONFIG_PATH="$(CALC_SDK)/lib/pkgconfig" pkg-config calc
FLAGS := $(shell $(PKG_CONFIG) --cflags --libs-only-L --libs-only-l)
# Only the names that the loader opens. `mix release` turns each link in priv/ into one more copy.
LIBRARIES := $(shell $(PKG_CONFIG) --variable=runtime_libraries)

ifeq ($(shell uname),Darwin)
NIF_FLAGS = -undefined dynamic_lookup -Wl,-rpath,@loader_path/lib
else
NIF_FLAGS = '-Wl,-rpath,$$ORIGIN/lib'
endif

.PHONY: nif
nif:
	@test -f "$$CALC_SDK/sdkpack.json" || { echo "Set CALC_SDK to the unpacked SDK's folder."; exit 1; }
	rm -rf "$$MIX_APP_PATH/priv" && mkdir -p "$$MIX_APP_PATH/priv/lib"
	cd "$$CALC_SDK/lib" && cp -L $(LIBRARIES) "$$MIX_APP_PATH/priv/lib"
	$(CXX) -shared -fPIC -O2 -I"$$ERTS_INCLUDE_DIR" c_src/calc_nif.cc $(FLAGS) $(NIF_FLAGS) -o "$$MIX_APP_PATH/priv/calc_nif.so"
