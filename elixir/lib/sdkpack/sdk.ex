defmodule Sdkpack.Sdk do
  @moduledoc """
  An unpacked SDK.

  `:dir` is its folder, which holds `include`, `lib` and `sdkpack.json`. `:name`, `:version`,
  `:target` and `:variant` say what it is. For an archive that sdkpack did not make, only `:dir` is
  known, and those four are `nil`.
  """

  alias Sdkpack.{Error, Files, Index, Json, Target}

  @derive {Inspect, except: [:metadata]}
  @enforce_keys [:dir]
  defstruct [:dir, :name, :version, :target, :variant, :metadata]

  @typedoc "`:metadata` is private to this package."
  @type t :: %__MODULE__{
          dir: Path.t(),
          name: String.t() | nil,
          version: String.t() | nil,
          target: String.t() | nil,
          variant: String.t() | nil,
          metadata: map() | nil
        }

  @metadata_file "sdkpack.json"
  @strings {:list, :string}

  @shape %{
    name: :string,
    version: :string,
    target: :string,
    variant: {:optional, :string},
    flags: %{
      std: :string,
      defines: @strings,
      cflags: @strings,
      link_name: :string,
      link_also: @strings,
      static: {:optional, %{anchor: {:optional, :string}, options: @strings}}
    },
    libraries:
      {:list, %{file: :string, role: :string, soname: {:optional, :string}, needed: @strings}},
    files: {:map, %{symlink: {:optional, :string}}}
  }

  # The compiler's flags that also choose a runtime library.
  @also_for_linking ~w(-stdlib= -fsanitize= -fno-sanitize= -shared-libsan -pthread -fopenmp
                       -fopenacc --coverage -fprofile- -flto)

  @doc "Reads an SDK that is unpacked already, or one that `sdkpack link` laid out."
  @spec open!(Path.t()) :: t()
  def open!(folder), do: Error.explaining_io(fn -> open!(folder, "the caller") end)

  @doc false
  @spec open!(Path.t(), String.t()) :: t()
  def open!(folder, named_by) do
    folder = Path.expand(folder)
    children = Enum.map(Files.children(folder), &Path.join(folder, &1))
    candidates = if match?([_], children), do: [folder | children], else: [folder]
    read!(Enum.find(candidates, &sdk?/1) || no_sdk!(folder, named_by))
  end

  @doc "All that a compiler needs, one argument each: `-I`, `-std`, the defines and other flags."
  @spec compile_flags(t()) :: [String.t()]
  def compile_flags(%__MODULE__{metadata: nil} = sdk), do: search_flag(sdk, "-I", "include")

  def compile_flags(%__MODULE__{metadata: %{flags: flags}} = sdk) do
    standard = if flags.std == "", do: [], else: ["-std=#{flags.std}"] -- flags.cflags
    defines = Enum.map(flags.defines, &"-D#{&1}")
    search_flag(sdk, "-I", "include") ++ standard ++ defines ++ flags.cflags
  end

  @doc "All that a linker needs, one argument each, but no run path."
  @spec link_flags(t()) :: [String.t()]
  def link_flags(%__MODULE__{metadata: nil} = sdk), do: search_flag(sdk, "-L", "lib")

  def link_flags(%__MODULE__{metadata: %{flags: %{static: %{} = static} = flags}} = sdk) do
    anchor = if static.anchor, do: ["-Wl,-u,#{static.anchor}"], else: []
    anchor ++ ["#{sdk.dir}/lib/lib#{flags.link_name}.a" | static.options] ++ runtime_flags(flags)
  end

  def link_flags(%__MODULE__{metadata: %{flags: flags}} = sdk) do
    elf? = Target.format(sdk.target) == :elf

    also =
      for file <- flags.link_also, do: if(elf?, do: "-l:#{file}", else: "#{sdk.dir}/lib/#{file}")

    libraries = ["-l#{flags.link_name}" | also]

    # `--as-needed` would drop a library that only registers itself.
    keep = if elf?, do: ["-Wl,--no-as-needed"], else: []
    search_flag(sdk, "-L", "lib") ++ keep ++ libraries ++ runtime_flags(flags)
  end

  @doc false
  @spec read!(Path.t()) :: t()
  def read!(dir) do
    path = Path.join(dir, @metadata_file)

    if File.exists?(path) do
      metadata = Json.read!(path, @shape, :bad_archive)
      check_paths!(path, metadata)
      package = Map.take(metadata, [:name, :version, :target, :variant])
      struct!(%__MODULE__{dir: dir, metadata: metadata}, package)
    else
      %__MODULE__{dir: dir}
    end
  end

  @doc false
  @spec format(t()) :: :elf | :macho | :pe
  def format(sdk), do: Target.format(sdk.target || Target.host())

  @doc false
  @spec serves?(t(), String.t()) :: boolean()
  def serves?(sdk, target) do
    # MSVC and MinGW can each call a C function in a DLL of the other.
    without_compiler = &String.replace(&1, ~r/-windows-(msvc|gnu)\z/, "-windows")
    c? = not (sdk.metadata.flags.std =~ "++")

    Target.serves?(sdk.target, target) or
      (c? and without_compiler.(sdk.target) == without_compiler.(target))
  end

  # These become paths in `priv`.
  @spec check_paths!(Path.t(), map()) :: nil
  defp check_paths!(path, metadata) do
    bad_name =
      Enum.find(
        [metadata.name | Enum.map(metadata.libraries, & &1.file)],
        &(not Index.plain_name?(&1))
      )

    if bad = bad_name || Enum.find(Map.keys(metadata.files), &(not Files.inside?(&1))) do
      raise Error,
        code: :bad_archive,
        cause: "#{path} has a bad name at `#{bad}`",
        fix: "do not use this SDK; pack it again"
    end
  end

  @spec runtime_flags(map()) :: [String.t()]
  defp runtime_flags(flags),
    do: Enum.filter(flags.cflags, &String.starts_with?(&1, @also_for_linking))

  @spec search_flag(t(), String.t(), String.t()) :: [String.t()]
  defp search_flag(sdk, flag, name) do
    folder = Path.join(sdk.dir, name)
    if File.dir?(folder), do: [flag <> folder], else: []
  end

  @spec sdk?(Path.t()) :: boolean()
  defp sdk?(folder), do: File.regular?(Path.join(folder, @metadata_file))

  @spec no_sdk!(Path.t(), String.t()) :: no_return()
  defp no_sdk!(folder, named_by) do
    {problem, fix} =
      cond do
        File.regular?(folder) ->
          {"is a file",
           "name the folder that it unpacks to, or set SDKPACK_ARCHIVE to the archive"}

        above = folder |> Path.split() |> Enum.scan(&Path.join(&2, &1)) |> Enum.find(&sdk?/1) ->
          {"is inside an SDK", "set it to #{above}"}

        File.exists?(folder) ->
          {"has no #{@metadata_file}",
           "name the top of an unpacked SDK, or of one that `sdkpack link` made of your build"}

        true ->
          {"does not exist",
           "give its full path, since mix builds each dependency in its own folder"}
      end

    raise Error, code: :usage, cause: "#{named_by} names #{folder}, which #{problem}", fix: fix
  end
end
