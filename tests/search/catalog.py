"""A small catalog to search."""

from pcmcp_uimcp.search.finder import Document


def document(tool_id, description="", *, aliases=(), **parameters):
    origin, name = tool_id.split(":", 1)
    properties = {key: {"type": "string", "description": text} for key, text in parameters.items()}
    tool = {"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}}
    return Document(tool_id, origin, name, tool, aliases)


def many(count, origin="server"):
    return tuple(
        document(f"{origin}{n % 40}:get_thing{n}", f"Get thing {n} of kind{n % 97} from the store. " * 4, key="Its key")
        for n in range(count)
    )


CATALOG = (
    document("files:read_file", "Read the contents of a file as text.", path="Where the file is"),
    document("files:write_file", "Create or overwrite a file.", path="Where the file is", content="What to write"),
    document("files:create_directory", "Create a new directory."),
    document("github:create_issue", "Create a new issue in a repository."),
    document("gitlab:create_issue", "Create a new issue in a repository.", aliases=("open_ticket_2",)),
    document("github:mergePullRequest", "Merge a pull request.", method="squash or rebase"),
    document("chat:post_message", "Post a message to a channel."),
    document("weather:forecast", "Temperature and precipitation for the coming days."),
    document("web:fetch", "Download a URL as markdown."),
    document("web:prefetch", "Fetch early. Fetch often. Fetch everything there is to fetch."),
    document("fr:reserver", "Réserver une chambre d'hôtel"),
    document("de:suche", "Findet eine Straße"),
    document("ru:zadacha", "Создаёт новую задачу в проекте"),
    document("zh:tianqi", "查询指定城市的天气预报"),
    document("ja:yoyaku", "会議室を予約します"),
    document("ko:jumun", "주문을 취소합니다"),
    document("ar:rihla", "البحث عن الرحلات الجوية"),
    document("hi:mausam", "मौसम की जानकारी"),
)
