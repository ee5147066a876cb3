package rest

func (a *API) upkeepRoutes() { a.quotaRoutes() }
