package routes

// People and their SSH keys.
var (
	AddPerson = Route{
		ID: "add-person", Method: "POST", Path: "/people", Needs: "server admin", Status: 201,
		Summary: "Add a person",
		Details: "The address of a removed person lets them back in. One that is taken gets 409.",
		Example: `{"name": "Your Name", "email": "you@example.com"}`,
	}
	ListPeople = Route{
		ID: "list-people", Method: "GET", Path: "/people", Needs: "server admin",
		Summary: "List people",
	}
	GetPerson = Route{
		ID: "get-person", Method: "GET", Path: person, Needs: "self",
		Summary: "Show a person",
	}
	UpdatePerson = Route{
		ID: "update-person", Method: "PATCH", Path: person, Needs: "server admin",
		Summary: "Make a person an admin of the server, or no longer",
		Example: `{"admin": true}`,
	}
	RemovePerson = Route{
		ID: "remove-person", Method: "DELETE", Path: person, Needs: "server admin",
		Summary: "Remove a person",
		Details: "Their access ends at once, as does that of demand tokens minted by them or in their name. " +
			"The service tokens that they made stay. 409 names an account with the same address, unverified, that was not removed with them.",
	}
	ListServiceTokensMadeBy = Route{
		ID: "list-service-tokens-made-by", Method: "GET", Path: person + "/service-tokens", Needs: "server admin",
		Summary: "List the live service tokens that a person made, also after their removal",
	}
	RestorePerson = Route{
		ID: "restore-person", Method: "POST", Path: person + "/restore", Needs: "server admin",
		Summary: "Let a removed person back in",
		Details: "They have none of their earlier tokens, keys or memberships.",
	}
	ListAuditEvents = Route{
		ID: "list-audit-events", Method: "GET", Path: "/audit", Needs: "server admin",
		Summary: "Read the writes that belong to no project",
	}
	AddKey = Route{
		ID: "add-key", Method: "POST", Path: person + "/keys", Needs: "self", Status: 201,
		Summary: "Register an SSH key",
		Example: `{"name": "laptop", "key": "ssh-ed25519 AAAA..."}`,
	}
	ListKeys = Route{
		ID: "list-keys", Method: "GET", Path: person + "/keys", Needs: "self",
		Summary: "List SSH keys",
	}
	RemoveKey = Route{
		ID: "remove-key", Method: "DELETE", Path: person + "/keys/{id}", Needs: "self",
		Summary: "Remove an SSH key",
	}
)

// Personal and service tokens.
var (
	CreateSecret = held(Route{
		ID: "create-%s-token", Method: "POST", Path: "/tokens", Status: 201,
		Summary: "Mint a %s token",
		Details: "Its value is shown again only to a repeat under the same Idempotency-Key.",
		Example: `{"name": "what it is for", "ttl": "30d"}`,
	})
	ListSecrets = held(Route{
		ID: "list-%s-tokens", Method: "GET", Path: "/tokens",
		Summary: "List %s tokens, without their values",
		Details: "Only the live ones, unless all is true.",
	})
	RevokeSecret = held(Route{
		ID: "revoke-%s-token", Method: "DELETE", Path: "/tokens/{id}",
		Summary: "Revoke a %s token",
		Details: "The demand tokens that it last minted or renewed end with it.",
	})
)

// Members.
var (
	ListMembers = scoped(Route{
		ID: "list-%s-members", Method: "GET", Path: "/members",
		Summary: "List the %s's own members",
	})
	SetMember = scoped(Route{
		ID: "set-%s-member", Method: "PUT", Path: "/members",
		Summary: "Add a member to the %s, or change their access",
		Details: "Give person or group. The person need not have signed in yet.",
		Example: `{"person": "you@example.com", "access": "write"}`,
	})
	RemoveMember = scoped(Route{
		ID: "remove-%s-member", Method: "DELETE", Path: "/members",
		Summary: "Remove a member from the %s",
		Details: "Give person or group. One who is no member of this scope itself gets 404.",
	})
)
