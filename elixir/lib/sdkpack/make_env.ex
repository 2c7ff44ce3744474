defmodule Sdkpack.MakeEnv do
  @moduledoc false
  # The variables for a NIF's Makefile.

  alias Sdkpack.{Install, Sdk, Settings}

  @spec of(Sdk.t()) :: %{String.t() => String.t()}
  def of(sdk) do
    # Nerves names the headers of the target's Erlang.
    erts =
      Settings.env("ERTS_INCLUDE_DIR") ||
        Path.join([:code.root_dir(), "erts-#{:erlang.system_info(:version)}", "include"])

    {compiling, linking} = for_a_nif(Sdk.format(sdk))

    %{
      "SDK_CFLAGS" => for_recipe(Sdk.compile_flags(sdk) ++ ["-I#{erts}" | compiling]),
      "SDK_LDFLAGS" => for_recipe(Sdk.link_flags(sdk) ++ linking),
      "SDK_STAMP" => Install.stamp(sdk),
      "SDK_DIR" => for_make(sdk.dir),
      "ERTS_INCLUDE_DIR" => erts
    }
  end

  @spec for_a_nif(:elf | :macho | :pe) :: {[String.t()], [String.t()]}
  defp for_a_nif(:elf), do: {["-fPIC"], ["-Wl,-rpath,$ORIGIN/lib"]}
  # The VM supplies the `enif_` functions when it loads the NIF.
  defp for_a_nif(:macho),
    do: {["-fPIC"], ["-Wl,-rpath,@loader_path/lib", "-Wl,-undefined,dynamic_lookup"]}

  # Windows has no run paths. Erlang has it search the NIF's own folder, which gets the DLLs.
  defp for_a_nif(:pe), do: {[], []}

  @spec for_recipe([String.t()]) :: String.t()
  defp for_recipe(arguments), do: arguments |> Enum.map_join(" ", &for_shell/1) |> for_make()

  @spec for_shell(String.t()) :: String.t()
  defp for_shell(argument) do
    if argument =~ ~r"\A[A-Za-z0-9_@%+=:,./-]+\z",
      do: argument,
      else: "'" <> String.replace(argument, "'", "'\\''") <> "'"
  end

  # make expands the environment's variables as it does its own.
  @spec for_make(String.t()) :: String.t()
  defp for_make(text), do: String.replace(text, "$", "$$")
end
