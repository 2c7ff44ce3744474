defmodule Sdkpack.Download.GitHub do
  @moduledoc false
  # A private release on GitHub. Its download URLs ignore tokens, and only the API serves it.
  #
  #     HOST/OWNER/REPO/releases/download/TAG/FILE   what the index names
  #     API/repos/OWNER/REPO/releases/tags/TAG       the release, with each asset's name and id
  #     API/repos/OWNER/REPO/releases/assets/ID      the bytes, or a redirect to them

  alias Sdkpack.Url
  alias Sdkpack.Download.{Client, Failure, Http}

  @bytes "application/octet-stream"
  @largest_answer 32 * 1024 * 1024
  @check_the_token "check the URL, that the release is no draft, and that the token may read its contents"

  @doc "Gets any URL. With a token, one in the shape of a release's download is tried in the API."
  @spec get(Client.t(), Url.t(), non_neg_integer()) :: {:ok, Http.t()} | Failure.t()
  def get(client, url, offset) do
    case client.token && find(client, url) do
      nil ->
        get_directly(client, url, offset)

      %Url{} = asset ->
        Client.get(client, asset, @bytes, offset)

      # GitHub may ban a client that goes on asking while it is limited.
      %Failure{retry_after: seconds} = limited when seconds != nil ->
        limited

      # Other forges have URLs of this shape too.
      %Failure{} = in_api ->
        with %Failure{fix: <<_::binary>>} = direct <- get_directly(client, url, offset) do
          cause = "#{direct.cause}; through GitHub's API, #{in_api.cause}"
          %{in_api | cause: cause, fix: in_api.fix && @check_the_token}
        end
    end
  end

  @doc "The API's URL of the repository's releases, and the name of this one below that."
  @spec release_of(Url.t()) :: {Url.t(), String.t()} | nil
  def release_of(url) do
    case Regex.run(
           ~r"\A(/[^/]+/[^/]+/releases)/(?:latest/download|download/(.+))/[^/]*\z",
           url.path
         ) do
      [_, path] -> {in_api(url, path), "latest"}
      [_, path, tag] -> {in_api(url, path), "tags/#{tag}"}
      nil -> nil
    end
  end

  @spec in_api(Url.t(), String.t()) :: Url.t() | nil
  defp in_api(%{host: host} = url, path) do
    if host == "github.com" or String.ends_with?(host, ".ghe.com"),
      do: Url.parse("https://api.#{host}/repos#{path}"),
      else: %{url | path: "/api/v3/repos#{path}", query: nil}
  end

  # An asset's URL in the API gives a description unless bytes are asked for.
  @spec get_directly(Client.t(), Url.t(), non_neg_integer()) :: {:ok, Http.t()} | Failure.t()
  defp get_directly(client, url, offset),
    do:
      Client.get(
        client,
        url,
        if(url.path =~ "/releases/assets/", do: @bytes, else: "*/*"),
        offset
      )

  # The asset's URL is made from its id, so that no answer can lead the token to another host.
  @spec find(Client.t(), Url.t()) :: Url.t() | Failure.t() | nil
  defp find(client, url) do
    with {releases, release} <- release_of(url),
         below = &%{releases | path: "#{releases.path}/#{&1}"},
         {:ok, response} <- Client.get(client, below.(release), "application/vnd.github+json", 0),
         answer = read_all(response, ""),
         :ok <- Http.close(response),
         {:ok, text} <- answer,
         {:ok, id} <- asset_id(JSON.decode(text), Url.file_name(url)) do
      below.("assets/#{id}")
    end
  end

  @spec asset_id(term(), String.t()) :: {:ok, integer()} | Failure.t()
  defp asset_id({:ok, %{"assets" => assets}}, name) when is_list(assets) do
    case for %{"name" => ^name, "id" => id} when is_integer(id) <- assets, do: id do
      [id | _] -> {:ok, id}
      [] -> Failure.lasting("the release has no asset of that name")
    end
  end

  defp asset_id(_answer, _name), do: Failure.lasting("the answer is no release")

  @spec read_all(Http.t(), binary()) :: {:ok, binary()} | Failure.t()
  defp read_all(response, text) do
    case Http.read(response) do
      {:ok, bytes, response} when byte_size(text) < @largest_answer ->
        read_all(response, text <> bytes)

      {:error, _} ->
        Failure.transient("the list of assets was cut off")

      _ ->
        {:ok, text}
    end
  end
end
