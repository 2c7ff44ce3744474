defmodule Calc do
  @moduledoc "A NIF over the example SDK."
  @on_load :load

  @doc "Works the expression out from left to right."
  @spec evaluate(String.t()) :: {:ok, integer()} | {:error, String.t()}
  def evaluate(_expression), do: :erlang.nif_error(:not_loaded)

  defp load, do: :erlang.load_nif(:filename.join(:code.priv_dir(:calc), ~c"calc_nif"), 0)
end
