PRIV = $(MIX_APP_PATH)/priv

all: $(PRIV)/calc_nif.so
	@:

# The stamp changes when another SDK is installed.
$(PRIV)/calc_nif.so: c_src/calc_nif.cc $(PRIV)/$(SDK_STAMP)
	$(CXX) -shared -O2 $(SDK_CFLAGS) $(CXXFLAGS) $< $(SDK_LDFLAGS) $(LDFLAGS) -o $@
