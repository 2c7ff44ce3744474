defmodule Mix.Tasks.Compile.Nif do
  @moduledoc "Runs the Makefile, as elixir_make would."
  use Mix.Task.Compiler

  @impl true
  @spec run([String.t()]) :: {:ok, []}
  def run(_arguments) do
    erts = Path.join([:code.root_dir(), "erts-#{:erlang.system_info(:version)}", "include"])
    env = [{"ERTS_INCLUDE_DIR", erts}, {"MIX_APP_PATH", Mix.Project.app_path()}]
    {_, status} = System.cmd("make", [], env: env, into: IO.stream())
    if status == 0, do: {:ok, []}, else: Mix.raise("make failed")
  end
end

defmodule Calc.MixProject do
  use Mix.Project

  @spec project() :: keyword()
  def project do
    [app: :calc, version: "0.1.0", compilers: [:nif | Mix.compilers()]]
  end
end
