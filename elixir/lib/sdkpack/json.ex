defmodule Sdkpack.Json do
  @moduledoc false
  # Reads sdkpack's versioned JSON files, and checks the fields that this package relies on.

  alias Sdkpack.Error

  @format_version 2

  @type shape ::
          :string
          | :count
          | :boolean
          | {:optional, shape()}
          | {:list, shape()}
          | {:map, shape()}
          | %{atom() => shape()}

  @doc "Gives the fields of `shape`, under atoms. `code` is for a damaged file."
  @spec read!(Path.t(), %{atom() => shape()}, atom()) :: map()
  def read!(path, shape, code) do
    case path |> File.read!() |> String.replace_prefix("\uFEFF", "") |> JSON.decode() do
      {:ok, %{"format_version" => version}}
      when is_integer(version) and version > @format_version ->
        raise Error,
          code: :newer_format,
          cause:
            "#{path} has format version #{version}, " <>
              "and this sdkpack reads up to #{@format_version}",
          fix: "upgrade sdkpack, with `mix deps.update sdkpack`"

      {:ok, value} ->
        cast(value, shape, "the top level")

      {:error, _} ->
        throw({__MODULE__, "it is not JSON"})
    end
  catch
    {__MODULE__, problem} ->
      raise Error,
        code: code,
        cause: "#{path} is not as sdkpack writes it: #{problem}",
        fix: "get the file again from where it was published"
  end

  @spec cast(term(), shape(), String.t()) :: term()
  defp cast(value, :string, _) when is_binary(value), do: value
  defp cast(value, :count, _) when is_integer(value) and value >= 0, do: value
  defp cast(value, :boolean, _) when is_boolean(value), do: value
  defp cast(nil, {:optional, _}, _), do: nil
  defp cast(value, {:optional, shape}, place), do: cast(value, shape, place)

  defp cast(values, {:list, shape}, place) when is_list(values),
    do: Enum.map(values, &cast(&1, shape, place))

  defp cast(%{} = values, {:map, shape}, place),
    do: Map.new(values, fn {key, value} -> {key, cast(value, shape, place)} end)

  defp cast(%{} = object, %{} = fields, _),
    do: Map.new(fields, fn {key, shape} -> {key, cast(object["#{key}"], shape, "`#{key}`")} end)

  defp cast(_, _, place), do: throw({__MODULE__, "#{place} is missing or has the wrong type"})
end
