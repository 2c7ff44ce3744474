defmodule Sdkpack.InstallTest do
  use Sdkpack.Case

  alias Sdkpack.Files

  defp listing(priv), do: Enum.reject(Files.below(priv), &String.starts_with?(&1, ".sdkpack/"))

  defp inodes(priv),
    do: for(path <- Files.below(priv), do: File.stat!(Path.join(priv, path)).inode)

  setup %{dir: dir}, do: %{priv: Path.join(dir, "priv")}

  test "each library is there once, with the data and the licences", %{dir: dir, priv: priv} do
    files = %{
      "lib/libdemo.so.1.2" => "\0main",
      "lib/libdemo.so.1" => {:symlink, "libdemo.so.1.2"},
      "lib/libdemo.so" => "INPUT(libdemo.so.1)",
      "lib/libz.so.1" => "\0z",
      "lib/libz-in-demo.so.1" => {:symlink, "libz.so.1"},
      "lib/plugin.so" => "\0plug-in",
      "lib/libhelper.so" => "\0helper",
      "lib/kernels.bin" => "data",
      "lib/pkgconfig/demo.pc" => "",
      "include/demo.h" => "",
      "share/demo/.hidden" => "data",
      "share/licenses/demo/LICENSE" => "Free."
    }

    libraries = [
      library("libdemo.so.1.2", "main", "libdemo.so.1", ["libz-in-demo.so.1"]),
      library("libz.so.1", "needed", "libz-in-demo.so.1"),
      library("plugin.so", "plugin", "libplugin.so.3", ["libhelper-in-demo.so"]),
      library("libhelper.so", "plugin", "libhelper-in-demo.so")
    ]

    Sdkpack.install!(sdk(Path.join(dir, "sdk"), files, libraries: libraries), priv)

    assert listing(priv) ==
             ~w(lib/kernels.bin lib/libdemo.so.1 lib/libhelper-in-demo.so lib/libz-in-demo.so.1
                lib/plugin.so share/demo/.hidden share/licenses/demo/LICENSE)

    assert Enum.all?(listing(priv), &(File.lstat!(Path.join(priv, &1)).type == :regular))
  end

  test "a second call writes only what is missing", %{dir: dir, priv: priv} do
    sdk = sdk(Path.join(dir, "sdk"), %{"lib/libdemo.so" => "\0a"})
    Sdkpack.install!(sdk, priv)
    before = inodes(priv)
    Sdkpack.install!(sdk, priv)
    assert inodes(priv) == before

    File.rm!(Path.join(priv, "lib/libdemo.so"))
    Sdkpack.install!(sdk, priv)
    assert listing(priv) == ["lib/libdemo.so"]
  end

  test "another release replaces the first, and leaves the author's files", %{
    dir: dir,
    priv: priv
  } do
    write(priv, %{"nif.so" => "mine", "lib/mine.so" => "mine"})
    old = sdk(Path.join(dir, "old"), %{"lib/libdemo.so" => "\0a", "share/old/data" => ""})
    new = sdk(Path.join(dir, "new"), %{"lib/libdemo.so" => "\0b"})
    # All of an archive's files have one time, which need not change between releases.
    for sdk <- [old, new], do: File.touch!(Path.join(sdk.dir, "lib/libdemo.so"), 1000)
    for sdk <- [old, new], do: Sdkpack.install!(sdk, priv)

    assert listing(priv) == ~w(lib/libdemo.so lib/mine.so nif.so)
    assert File.read!(Path.join(priv, "lib/libdemo.so")) == "\0b"
    refute File.exists?(Path.join(priv, "share"))
  end

  test "two SDKs share a file only if it is the same", %{dir: dir, priv: priv} do
    install = fn name, bytes ->
      sdk = sdk(Path.join(dir, name), %{"lib/libdemo.so" => bytes}, name: name)
      Sdkpack.install!(sdk, priv)
    end

    install.("one", "\0a")
    install.("two", "\0a")

    for name <- ~w(one three) do
      assert_raise Sdkpack.Error, ~r/another SDK's file/, fn -> install.(name, "\0b") end
    end

    assert File.read!(Path.join(priv, "lib/libdemo.so")) == "\0a"
  end

  test "another tool's SDK is installed from what its folder holds", %{dir: dir, priv: priv} do
    files = %{
      "lib/libx.so" => "\0x",
      "lib/libx.a" => "",
      "include/x.h" => "",
      "lib/up" => {:symlink, ".."}
    }

    sdk = %Sdkpack.Sdk{dir: write(Path.join(dir, "x"), files)}
    Sdkpack.install!(sdk, priv)
    assert listing(priv) == ["lib/libx.so"]
    assert Sdkpack.make_env(sdk)["SDK_LDFLAGS"] =~ "-L#{sdk.dir}/lib"
  end

  test "DLLs go beside the NIF", %{dir: dir, priv: priv} do
    fields = [target: "x86_64-windows-msvc", libraries: [library("demo.dll", "main", "demo.dll")]]
    files = %{"bin/demo.dll" => "\0", "lib/demo.lib" => "\0"}
    Sdkpack.install!(sdk(Path.join(dir, "sdk"), files, fields), priv)
    assert listing(priv) == ["demo.dll"]
  end

  test "an sdkpack.json cannot name a place outside priv", %{dir: dir} do
    assert_raise Sdkpack.Error, ~r/bad name/, fn ->
      sdk(Path.join(dir, "sdk"), %{"../a" => ""})
    end
  end

  test "flags reach a recipe's command as they are", %{dir: dir} do
    defines = ["A=\"a b\"", "B='$(shell false)' # `false` \\"]
    flags = %{std: "c11", defines: defines, cflags: [], link_name: "demo", link_also: []}

    sdk =
      sdk(Path.join(dir, "it's $HOME, é"), %{"include/a.h" => "", "lib/libdemo.so" => "\0"},
        flags: flags
      )

    write(dir, %{"Makefile" => "all:\n\t@printf '%s\\n' $(SDK_CFLAGS) $(SDK_LDFLAGS)\n"})
    {output, 0} = System.cmd("make", ["-s"], cd: dir, env: Sdkpack.make_env(sdk))

    expected = [
      "-I#{sdk.dir}/include",
      "-L#{sdk.dir}/lib",
      "-Wl,-rpath,$ORIGIN/lib" | Enum.map(defines, &"-D#{&1}")
    ]

    assert expected -- String.split(output, "\n") == []
  end
end
