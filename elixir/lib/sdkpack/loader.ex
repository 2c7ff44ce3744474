defmodule Sdkpack.Loader do
  @moduledoc false
  # Where this machine's loader finds a library that a NIF needs.
  #
  # On Linux it is asked to list what it would load into the Erlang VM if the library were
  # preloaded. That runs no code of either. The answer follows the loader's own rules, and those of
  # the VM's run path, by which Nix and conda give it another libstdc++ than the system's.

  alias Sdkpack.{Settings, Target}

  @typedoc "What is lacking may be the library, or one that it needs in turn."
  @type answer :: {:found, Path.t()} | {:lacks, String.t()}

  @doc "`runpath` has the folders that the SDK's libraries also search."
  @spec find(String.t(), [Path.t()]) :: answer()
  def find(name, runpath) do
    case :os.type() do
      {:unix, :linux} ->
        ask(name, runpath)

      {:win32, _} ->
        search(name, folders("PATH", ";"))

      {:unix, _} ->
        search(name, folders("DYLD_LIBRARY_PATH", ":") ++ runpath ++ ["/usr/local/lib"])
    end
  end

  @spec ask(String.t(), [Path.t()]) :: answer()
  defp ask(name, runpath) do
    env = %{
      "LD_TRACE_LOADED_OBJECTS" => "1",
      "LD_PRELOAD" => name,
      "LD_LIBRARY_PATH" => Enum.join(folders("LD_LIBRARY_PATH", ":") ++ runpath, ":")
    }

    [program | arguments] = listing_command()
    {listing, _} = System.cmd(program, arguments, env: env, stderr_to_stdout: true)

    # A line is `name => path (address)`, `path (address)` or `name => not found`.
    case {Regex.run(~r/^\t(\S+) => not found$/m, listing),
          Regex.run(~r/^\t#{Regex.escape(name)}(?: => (.+))? \(0x\w+\)$/m, listing)} do
      {_, nil} -> {:lacks, name}
      {[_, other], _} -> {:lacks, other}
      {nil, [_, path]} -> {:found, path}
      {nil, [_]} -> {:found, name}
    end
  end

  @spec listing_command() :: [String.t(), ...]
  defp listing_command do
    vm = with {:ok, path} <- File.read_link("/proc/self/exe"), do: path
    program = if is_binary(vm) and File.exists?(vm), do: vm, else: "/bin/sh"

    case String.split(Target.host(), "-") do
      [architecture, "linux", "musl"] -> ["/lib/ld-musl-#{architecture}.so.1", "--list", program]
      # Should the loader run the program after all, this makes it end at once.
      _ -> [program, "-V"]
    end
  end

  @spec search(String.t(), [Path.t()]) :: answer()
  defp search(name, folders) do
    own = if Path.type(name) == :absolute, do: [name], else: []
    paths = own ++ Enum.map(folders, &Path.join(&1, Path.basename(name)))
    if path = Enum.find(paths, &File.regular?/1), do: {:found, path}, else: {:lacks, name}
  end

  @spec folders(String.t(), String.t()) :: [Path.t()]
  defp folders(variable, separator),
    do: String.split(Settings.env(variable) || "", separator, trim: true)
end
