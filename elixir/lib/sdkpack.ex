defmodule Sdkpack do
  @moduledoc """
  Fetches a prebuilt C or C++ SDK at compile time, and sets a NIF's build up to use it.

      sdk = Sdkpack.fetch!("index.json", variant: ["cuda13", "cuda12", "cpu"])
      Sdkpack.install!(sdk, Path.join(Mix.Project.app_path(), "priv"))
      System.cmd("make", [], env: Sdkpack.make_env(sdk))

  The README shows a whole `mix.exs`, and lists the variables by which a user can steer the fetch.
  """

  alias Sdkpack.{Archive, Cache, Error, Files, Index, Install, MakeEnv, Sdk, Select, Settings}

  @typedoc "An option that is `nil` counts as not given, so `System.get_env/1` can supply it."
  @type cache_option ::
          {:cache_dir, Path.t() | nil} | {:offline, boolean() | nil} | {:verbose, boolean() | nil}

  @type option ::
          cache_option()
          | {:variant, String.t() | [String.t()] | nil}
          | {:target, String.t() | nil}
          | {:base_url, String.t() | nil}
          | {:debug, boolean() | nil}

  @cache_options [:cache_dir, :offline, :verbose]

  @doc """
  Gives the SDK for this machine, from the `index.json` that `sdkpack release` wrote.

  It is downloaded, verified and unpacked only if the cache lacks it.

  ## Options

    * `:variant` - a variant such as `"cpu"`, or several, as a list or with commas. Of several, the
      first that this host can load is taken. By default `SDKPACK_VARIANT`.
    * `:target` - such as `"aarch64-linux-gnu"`. By default what `TARGET_ARCH`, `TARGET_OS` and
      `TARGET_ABI` say, which Nerves sets, else this machine.
    * `:base_url` - a URL or a folder that has the archives. By default the URL in the index, else
      the index's own folder.
    * `:debug` - also unpacks the debug archive over the SDK.
    * `:offline` - makes no request. The cache and local archives still serve.
    * `:cache_dir` - by default `SDKPACK_CACHE_DIR`, else `sdkpack` in the user's cache folder.
    * `:verbose` - shows each decision and request, as `SDKPACK_VERBOSE=1` does.

  It raises `Sdkpack.NoArchiveError` if the index has nothing that this host can use, and
  `Sdkpack.Error` for any other failure.
  """
  @spec fetch!(Path.t(), [option()]) :: Sdk.t()
  def fetch!(index, options \\ []) do
    check_options!(options, [:variant, :target, :base_url, :debug | @cache_options])

    Error.explaining_io(fn ->
      index = Index.read!(index)
      settings = Settings.new(index.name, options)

      unpacked_by_user(settings) ||
        index
        |> Select.entries!(settings)
        |> Enum.map(&Archive.of_entry(&1, index, settings))
        |> through_cache(settings)
    end)
  end

  @doc """
  Gives the SDK in one archive, from a URL or a path, without an index.

  `sha256` is the archive's digest in hex. The options are `:offline`, `:cache_dir` and `:verbose`,
  as for `fetch!/2`.
  """
  @spec fetch_archive!(String.t(), String.t(), [cache_option()]) :: Sdk.t()
  def fetch_archive!(url, sha256, options \\ []) do
    check_options!(options, @cache_options)
    settings = Settings.new(nil, options)

    Error.explaining_io(fn ->
      unpacked_by_user(settings) ||
        through_cache([Archive.of_url!(url, sha256, settings)], settings)
    end)
  end

  @doc """
  Gives the SDK in an archive that the user has built, and whose digest no index can know.

  The archive need not be sdkpack's. Each call reads it once, to see whether it has changed. The
  options are `:cache_dir` and `:verbose`, as for `fetch!/2`.
  """
  @spec unpack!(Path.t(), [cache_option()]) :: Sdk.t()
  def unpack!(path, options \\ []) do
    check_options!(options, @cache_options)
    path = Path.expand(path)

    Error.explaining_io(fn ->
      archive = %Archive{location: path, sha256: Files.sha256!(path)}
      through_cache([archive], Settings.new(nil, options))
    end)
  end

  @doc """
  Copies the SDK's libraries, data and licences into `priv`, each to its place in the SDK.

  Each library is there once, under the name by which it is loaded, and nothing points back to the
  cache. A second call writes nothing. When the SDK changes, the old one's files are removed.
  Several SDKs can share a `priv`, unless they have different files of the same name.
  """
  @spec install!(Sdk.t(), Path.t()) :: :ok
  def install!(sdk, priv), do: Error.explaining_io(fn -> Install.run!(sdk, Path.expand(priv)) end)

  @doc """
  Gives the environment for a Makefile, such as elixir_make's `:make_env` takes.

  | Variable | Meaning |
  | --- | --- |
  | `SDK_CFLAGS` | The flags to compile a NIF with, including the SDK's and Erlang's headers. |
  | `SDK_LDFLAGS` | The flags to link with. A NIF at the top of `priv` then finds what `install!/2` put there. |
  | `SDK_STAMP` | A file, relative to `priv`, that `install!/2` writes when the SDK changes. Make the NIF depend on it. |
  | `SDK_DIR` | The SDK's folder, unquoted. |
  | `ERTS_INCLUDE_DIR` | The folder of `erl_nif.h`, as elixir_make sets it. |

  The flags are quoted for use as `$(SDK_CFLAGS)` in a recipe. For another build tool, see
  `Sdkpack.Sdk.compile_flags/1` and `Sdkpack.Sdk.link_flags/1`.
  """
  @spec make_env(Sdk.t()) :: %{String.t() => String.t()}
  def make_env(sdk), do: MakeEnv.of(sdk)

  # `Keyword.validate!/2` would show the values, and a URL may hold a password.
  @spec check_options!(keyword(), [atom()]) :: :ok
  defp check_options!(options, known) do
    case Enum.reject(Keyword.keys(options), &(&1 in known)) do
      [] -> :ok
      unknown -> raise ArgumentError, "unknown options #{inspect(unknown)}; use #{inspect(known)}"
    end
  end

  @spec through_cache([Archive.t()], Settings.t()) :: Sdk.t()
  defp through_cache(archives, settings), do: archives |> Cache.get!(settings) |> Sdk.read!()

  @spec unpacked_by_user(Settings.t()) :: Sdk.t() | nil
  defp unpacked_by_user(settings) do
    if variable = Settings.variable(settings.package, "SDK_DIR") do
      folder = System.fetch_env!(variable)
      Settings.explain(settings, "using the SDK in #{folder}, as #{variable} says")
      sdk = Sdk.open!(folder, variable)
      name = settings.package || sdk.name

      unless name == sdk.name and Sdk.serves?(sdk, settings.target) do
        raise Error,
          code: :usage,
          cause:
            "#{folder} holds #{sdk.name} for #{sdk.target}, " <>
              "but #{name} for #{settings.target} is wanted",
          fix: "correct #{variable}; SDKPACK_<NAME>_SDK_DIR applies to one SDK alone"
      end

      sdk
    end
  end
end
