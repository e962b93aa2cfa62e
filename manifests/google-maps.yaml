description: Places, routes and coordinates from Google Maps.
launched_as: ["@modelcontextprotocol/server-google-maps", mcp-server-google-maps, mcp/google-maps]
recipe:
  command: npx
  args: [-y, "@modelcontextprotocol/server-google-maps"]
  env: [{name: GOOGLE_MAPS_API_KEY, description: a key for the Google Maps Platform, secret: true}]
outbound: true
tools:
  maps_directions: &read {effect: read, requires: [net.http_outbound]}
  maps_distance_matrix: *read
  maps_elevation: *read
  maps_geocode: *read
  maps_place_details: *read
  maps_reverse_geocode: *read
  maps_search_places: *read
