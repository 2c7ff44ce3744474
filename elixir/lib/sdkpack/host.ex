defmodule Sdkpack.Host do
  @moduledoc false
  # What an archive needs that this machine lacks.

  alias Sdkpack.{Index, Loader}

  @typedoc "The text goes on from the SDK's name, as in `needs glibc 2.38, and this host has 2.36`."
  @type shortfall :: {:system | :processor | :library, String.t()}

  # For each floor: the library that must meet it, and the text before each version in that file.
  @runtimes %{
    "glibc" => {"libc.so.6", "release version "},
    "glibcxx" => {"libstdc++.so.6", "GLIBCXX_"},
    "cxxabi" => {"libstdc++.so.6", "CXXABI_"},
    "libgcc" => {"libgcc_s.so.1", "GCC_"}
  }

  # What each level adds to the one before, as Linux names it.
  @processor_levels [
    {"x86-64-v2", ~w(cx16 popcnt pni ssse3 sse4_1 sse4_2)},
    {"x86-64-v3", ~w(avx avx2 bmi1 bmi2 f16c fma abm movbe)},
    {"x86-64-v4", ~w(avx512f avx512bw avx512cd avx512dq avx512vl)}
  ]

  @spec shortfalls(Index.entry()) :: [shortfall()]
  def shortfalls(sdk) do
    runpath = sdk.runpath || []
    floors = Enum.flat_map(Enum.sort(sdk.floors), fn {kind, floor} -> unmet(kind, floor) end)
    libraries = Enum.flat_map(sdk.system_libraries || [], &missing(&1, Loader.find(&1, runpath)))
    Enum.uniq(floors ++ libraries)
  end

  @spec missing(String.t(), Loader.answer()) :: [shortfall()]
  defp missing(_name, {:found, _path}), do: []
  defp missing(name, {:lacks, name}), do: [library: "needs #{name}, which this host lacks"]

  defp missing(name, {:lacks, other}),
    do: [library: "needs #{name}, and this host lacks its #{other}"]

  # A floor that cannot be measured here counts as met.
  @spec unmet(String.t(), String.t()) :: [shortfall()]
  defp unmet(kind, floor) when is_map_key(@runtimes, kind) do
    {name, prefix} = @runtimes[kind]

    case Loader.find(name, []) do
      # The VM has loaded these, so a NIF can have no newer ones.
      {:found, path} when kind == "glibc" ->
        older(newest(path, prefix), floor, "glibc ", "this host")

      {:found, path} ->
        older(newest(path, prefix), floor, prefix, path)

      lacks ->
        missing(name, lacks)
    end
  end

  defp unmet("macos", floor) do
    with {:ok, list} <- File.read("/System/Library/CoreServices/SystemVersion.plist"),
         [_, version] <- Regex.run(~r"<key>ProductVersion</key>\s*<string>([\d.]+)<", list) do
      older(version, floor, "macos ", "this host")
    else
      _ -> []
    end
  end

  defp unmet("cpu", "x86-64-v" <> _ = floor) do
    with {:ok, info} <- File.read("/proc/cpuinfo"),
         [_, flags] <- Regex.run(~r/^flags\s*:(.*)$/m, info),
         needed = for({level, adds} <- @processor_levels, level <= floor, flag <- adds, do: flag),
         [_ | _] <- needed -- String.split(flags) do
      [processor: "needs an #{floor} processor, which this host lacks"]
    else
      _ -> []
    end
  end

  defp unmet(_kind, _floor), do: []

  @spec older(String.t() | nil, String.t(), String.t(), String.t()) :: [shortfall()]
  defp older(version, floor, label, holder) do
    if version != nil and numbers(version) < numbers(floor),
      do: [system: "needs #{label}#{floor}, and #{holder} has #{version}"],
      else: []
  end

  @spec newest(Path.t(), String.t()) :: String.t() | nil
  defp newest(library, prefix) do
    Regex.scan(~r/#{prefix}(\d+(?:\.\d+)+)/, File.read!(library), capture: :all_but_first)
    |> List.flatten()
    |> Enum.max_by(&numbers/1, fn -> nil end)
  end

  # So that 2.9 is below 2.27, and 11 equals 11.0.
  @spec numbers(String.t()) :: [integer()]
  defp numbers(version) do
    without_zeros = String.replace(version, ~r/(\.0+)+\z/, "")
    for [digits] <- Regex.scan(~r/\d+/, without_zeros), do: String.to_integer(digits)
  end
end
