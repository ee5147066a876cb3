package client

// URL returns the server's address, without a trailing slash.
func (c *Client) URL() string { return c.url }
