defmodule Sdkpack.DownloadTest do
  use ExUnit.Case, async: true

  alias Sdkpack.Download.{GitHub, Http, Proxy}
  alias Sdkpack.Url

  defmodule Trickle do
    @moduledoc "A transport that gives one byte at a time."
    def send(_device, _request), do: :ok

    def recv(device, _length, _timeout) do
      case IO.binread(device, 1) do
        :eof -> {:error, :closed}
        byte -> {:ok, byte}
      end
    end
  end

  defp body_of(answer) do
    {:ok, device} = StringIO.open(answer, encoding: :latin1)

    with {:ok, http} <- Http.request(%Http{transport: Trickle, socket: device}, "GET /", []),
         do: rest(http, "")
  end

  defp rest(http, body) do
    case Http.read(http) do
      {:ok, bytes, http} -> rest(http, body <> bytes)
      :done -> body
      error -> error
    end
  end

  test "a response may be cut into pieces anywhere" do
    chunked =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nab\r\nA\r\n\r\n12345678\r\n"

    assert body_of(chunked <> "0\r\n\r\n") == "ab\r\n12345678"
    assert body_of(chunked) == {:error, :closed}

    assert body_of("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nabc") ==
             "ab"

    assert body_of("HTTP/1.0 200 OK\r\n\r\nabc") == "abc"
    assert body_of("SSH-2.0\r\n") == {:error, :not_http}

    assert body_of("HTTP/1.1 200 OK\r\n" <> String.duplicate("a: b\r\n", 12_000)) ==
             {:error, :not_http}
  end

  test "redirects resolve against the request, and a login stays on its server" do
    request = Url.parse("http://ci:pw@a.test/r/v/x?k=1")

    for {location, expected, login} <- [
          {"https://a.test/y", "https://a.test/y", nil},
          {"//b.test/y", "http://b.test/y", nil},
          {"http://a.test:81/y", "http://a.test:81/y", nil},
          {"/y?u=http://c", "http://a.test/y?u=http://c", "ci:pw"},
          {"../y?k=a/../b", "http://a.test/r/y?k=a/../b", "ci:pw"},
          {"?k=2", "http://a.test/r/v/x?k=2", "ci:pw"},
          {"a b/é", "http://a.test/r/v/a%20b/%C3%A9", "ci:pw"}
        ] do
      url = Url.resolve(request, location)

      assert {"#{url.scheme}://#{Url.server(url)}#{Url.request_target(url)}", url.credentials} ==
               {expected, login}
    end

    assert Url.resolve(request, "file:///x") == nil
  end

  test "no piece of a password is shown" do
    for login <- ~w(ci:s3cret ci:s3cret/s3cret ci:4711/s3cret j.doe:4711/s3cret ci:/s3cret
                    ci:4711?s3cret ci:4711#s3cret ci:s3cret@s3.cret/s3cret s3cret/s3cret),
        url = Url.parse("https://#{login}@example.test/v1") do
      refute Url.show(url) <> inspect(url) =~ ~r/cret|4711/
    end

    assert Url.show(Url.parse("https://a.test/sdk@1.0?k=s3cret")) == "https://a.test/sdk@1.0"
  end

  test "no_proxy matches as curl does" do
    for {entry, host, expected} <- [
          {"example.test", "files.example.test", true},
          {".example.test", "example.test", true},
          {"example.test", "badexample.test", false},
          {"example.test:443", "example.test", true},
          {"example.test:8080", "example.test", false},
          {"127.0.0.0/8", "127.1.2.3", true},
          {"127.0.0.0/24", "127.1.2.3", false},
          {"[::1]:443", "[::1]", true},
          {"::/127", "[::1]", true},
          {"", "example.test", false},
          {"*", "example.test", true}
        ] do
      assert {entry, Proxy.exempts?(entry, Url.parse("https://#{host}"))} == {entry, expected}
    end
  end

  test "each kind of GitHub has its API" do
    for {download, expected} <- [
          {"github.com/o/r/releases/download/sdk/v1/a.zip",
           "api.github.com/repos/o/r/releases/tags/sdk/v1"},
          {"github.com/o/r/releases/latest/download/a.zip",
           "api.github.com/repos/o/r/releases/latest"},
          {"corp.ghe.com/o/r/releases/download/v1/a.zip",
           "api.corp.ghe.com/repos/o/r/releases/tags/v1"},
          {"git.test:8443/o/r/releases/download/v1/a.zip",
           "git.test:8443/api/v3/repos/o/r/releases/tags/v1"}
        ] do
      {releases, release} = GitHub.release_of(Url.parse("https://#{download}"))
      assert "#{Url.show(releases)}/#{release}" == "https://#{expected}"
    end

    assert GitHub.release_of(Url.parse("https://files.test/releases/download/v1/a.zip")) == nil
  end
end
