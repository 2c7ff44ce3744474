defmodule Mix.Tasks.Compile.Nif do
  @moduledoc "Runs the Makefile, as elixir_make would."
  use Mix.Task.Compiler

  @impl true
  @spec run([String.t()]) :: {:ok, []}
  def run(_arguments) do
    env = Map.put(Mix.Project.config()[:make_env].(), "MIX_APP_PATH", Mix.Project.app_path())
    {_, status} = System.cmd("make", [], env: env, into: IO.stream())
    if status == 0, do: {:ok, []}, else: Mix.raise("make failed")
  end
end

defmodule Calc.MixProject do
  use Mix.Project

  @spec project() :: keyword()
  def project do
    [
      app: :calc,
      version: "0.1.0",
      deps: [{:sdkpack, path: "../../elixir", runtime: false}],
      compilers: [:nif | Mix.compilers()],
      make_env: &make_env/0
    ]
  end

  @spec make_env() :: %{String.t() => String.t()}
  defp make_env do
    sdk = Sdkpack.fetch!("dist/index.json")
    Sdkpack.install!(sdk, Path.join(Mix.Project.app_path(), "priv"))
    Sdkpack.make_env(sdk)
  end
end
